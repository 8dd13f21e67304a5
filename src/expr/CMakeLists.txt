lh_library(expr USES lh_support)
