add_part(os)
target_link_libraries(os PUBLIC text Boost::headers)
