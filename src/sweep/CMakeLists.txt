lh_library(sweep
  SOURCES Builder.cpp Completion.cpp Journal.cpp Parts.cpp Plan.cpp Ranking.cpp Search.cpp Slurm.cpp Space.cpp Sweep.cpp
          TestConfigs.cpp
  USES lh_config lh_report lh_worker)
