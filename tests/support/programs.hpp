/// The examples and the manual's programs, which are compiled into the program of the tests. See units.cmake.
#pragma once

#include <functional>
#include <map>
#include <string>

namespace support {

using Main = std::function<int(int count, char** arguments)>;

inline std::map<std::string, Main>& programs() {
  static std::map<std::string, Main> by_name;
  return by_name;
}

inline bool add_program(const char* name, int (*main)(int, char**)) { return programs().emplace(name, main).second; }

inline bool add_program(const char* name, int (*main)()) {
  return programs().emplace(name, [main](int /*count*/, char** /*arguments*/) { return main(); }).second;
}

}  // namespace support
