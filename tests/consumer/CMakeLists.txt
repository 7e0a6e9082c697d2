# A project of its own, which tests/python/test_install.py builds against the installed package.
cmake_minimum_required(VERSION 3.22)
project(consumer C CXX)
find_package(wsmodel 0.1 REQUIRED)

add_executable(from_cpp from_cpp.cpp)
add_executable(from_c from_c.c)
target_link_libraries(from_cpp PRIVATE wsmodel::wsmodel)
target_link_libraries(from_c PRIVATE wsmodel::wsmodel)
