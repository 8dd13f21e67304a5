cmake_minimum_required(VERSION 3.25)
project(relax-maximum LANGUAGES C CXX)

find_package(lh-plugin REQUIRED)
lh_add_plugin(relax-maximum RelaxMaximum.cpp)
