lh_library(exec
  SOURCES BaselineServer.cpp Contestant.cpp DeviceProcess.cpp Rivals.cpp Server.cpp
  USES lh_measure lh_report lh_worker)
