lh_library(expr USES lh_support)
# A sweep evaluates millions of expressions.
lh_optimize(Term.cpp)
