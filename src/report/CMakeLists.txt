# The page's parts are compiled in, so that a report is one file and lh needs none to make it.
foreach(part html css js)
  file(READ page.${part} PAGE_${part})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page.${part})
endforeach()
configure_file(Page.h.in Page.h @ONLY)

lh_library(report USES lh_bundle)
target_include_directories(lh_report SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
