# Joins the sources of the HTML report into one page, as a C++ string. Run with cmake -P, and
# -DPAGE=FILE -DSTYLE=FILE -DSCRIPTS=FILE;... -DOUTPUT=FILE.
#
# The scripts are ES modules, so that the linter and the type checker see what each one uses. A page that is
# one file cannot import, so they become one module: list them with what is imported first.

set(script "")
foreach(path IN LISTS SCRIPTS)
  file(READ ${path} source)
  string(REGEX REPLACE "\nimport [^;]*;" "" source "\n${source}")
  string(REPLACE "\nexport " "\n" source "${source}")
  string(APPEND script "${source}")
endforeach()
file(READ ${STYLE} style)
file(READ ${PAGE} page)
string(REPLACE "/* {{style}} */" "${style}" page "${page}")
string(REPLACE "/* {{script}} */" "${script}" page "${page}")
file(WRITE ${OUTPUT} "R\"page(${page})page\"\n")
