// Runs the tests, or with `--program NAME [ARGUMENT...]` an example or a program of the manual.
#if __has_include(<catch2/catch_session.hpp>)
#include <catch2/catch_session.hpp>
#else
#define CATCH_CONFIG_RUNNER
#include <catch2/catch.hpp>
#endif

#include "support/programs.hpp"

int main(int count, char** arguments) {
  if (count > 2 && std::string(arguments[1]) == "--program") {
    return support::programs().at(arguments[2])(count - 2, arguments + 2);
  }
  return Catch::Session().run(count, arguments);
}
