add_part(ptx)
target_link_libraries(ptx PUBLIC text PRIVATE Boost::headers)
