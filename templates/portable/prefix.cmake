# Added by rockpkg: the prefix is where this file was unpacked. The cache keeps it for functions that run later.
get_filename_component({{ variable }} "${CMAKE_CURRENT_LIST_FILE}" REALPATH)
get_filename_component({{ variable }} "{{ "${" ~ variable ~ "}/.." ~ way }}" ABSOLUTE)
set({{ variable }} "{{ "${" ~ variable ~ "}" }}" CACHE INTERNAL "")
