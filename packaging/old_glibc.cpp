// Debian's archives of C++ libraries read this variable of glibc 2.32 to skip atomic operations. Zero is
// always a safe answer.

extern "C" {
char __libc_single_threaded = 0;  // NOLINT(bugprone-reserved-identifier)
}
