add_part(collector)
target_link_libraries(collector PUBLIC ingest reporter os source_lines PRIVATE Boost::headers fmt::fmt-header-only)
