add_test(NAME html_report_in_a_browser COMMAND ${PROJECT_SOURCE_DIR}/scripts/test-web $<TARGET_FILE:warpwise>)
# The first run installs the browser, so its cost has it start first.
set_tests_properties(html_report_in_a_browser PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600 COST 100)
