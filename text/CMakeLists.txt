add_part(text)
target_link_libraries(text PRIVATE Boost::headers)
