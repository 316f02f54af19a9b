# What popgrad needs of the project that uses it, for the source tree and for an installed package alike.

# Boost as a subproject keeps each library's headers apart, and its Boost::headers has none of them.
set(popgrad_boost Boost::headers)
if(TARGET boost_config)
  set(popgrad_boost "")
  foreach(popgrad_library math multiprecision numeric/odeint preprocessor random)
    string(REPLACE / _ popgrad_target Boost::${popgrad_library})
    if(NOT TARGET ${popgrad_target})
      message(FATAL_ERROR "popgrad needs ${popgrad_target}; add ${popgrad_library} to BOOST_INCLUDE_LIBRARIES")
    endif()
    list(APPEND popgrad_boost ${popgrad_target})
  endforeach()
endif()

# The templates outgrow MSVC's default object format, and the headers are in UTF-8.
set(popgrad_options "")
if(MSVC)
  set(popgrad_options $<$<COMPILE_LANGUAGE:CXX>:/bigobj> $<$<COMPILE_LANGUAGE:CXX>:/utf-8>)
endif()
