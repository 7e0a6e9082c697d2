#include "base/file_lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>

namespace wsmodel {

FileLock::FileLock(const std::string& path, IfTaken if_taken)
    : file_(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666)) {
  while (file_ >= 0 && flock(file_, LOCK_EX | (if_taken == IfTaken::Wait ? 0 : LOCK_NB)) != 0) {
    is_held_elsewhere_ = errno == EWOULDBLOCK;
    if (errno != EINTR) break;
  }
}

FileLock::~FileLock() {
  if (file_ >= 0) close(file_);
}

}  // namespace wsmodel
