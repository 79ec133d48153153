#include "host/regular_file.h"

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

namespace stickler::host {

RegularFile::~RegularFile() {
  if (isPrivate_) *quota_ += size_;
}

void RegularFile::describeHostFile(uint64_t size) {
  if (isPrivate_) isPrivate_ = isWritable_ = false;
  size_ = size;
}

void RegularFile::offerHostFile(Descriptor descriptor, bool isWritable) {
  ++version_;
  if (descriptor_ && (isWritable_ || !isWritable)) return;
  descriptor_ = std::move(descriptor);
  isWritable_ = isWritable;
}

CallResult RegularFile::makePrivate(bool keepsContents) {
  if (isPrivate_) return 0;
  const uint64_t kept = keepsContents ? size() : 0;
  if (kept > *quota_) return -ENOSPC;
  bytes_.resize(kept);
  if (const CallResult count = kept != 0 ? read(0, bytes_) : 0; count < 0) return count;
  *quota_ -= size_ = kept;
  descriptor_ = Descriptor();
  isPrivate_ = isWritable_ = true;
  ++version_;
  return 0;
}

CallResult RegularFile::makeMappable() {
  if (descriptor_) return 0;
  Descriptor memory(memfd_create("guest file", MFD_CLOEXEC));
  if (!memory || ::write(memory.number(), bytes_.data(), bytes_.size()) != std::ssize(bytes_)) return -ENOMEM;
  descriptor_ = std::move(memory);
  bytes_ = std::vector<uint8_t>();
  return 0;
}

uint64_t RegularFile::size() const {
  struct stat status{};
  return !isPrivate_ && descriptor_ && fstat(descriptor_.number(), &status) == 0 ? status.st_size : size_;
}

CallResult RegularFile::read(uint64_t offset, std::span<uint8_t> buffer) {
  if (descriptor_)
    return resultOf(pread(descriptor_.number(), buffer.data(), buffer.size(), static_cast<off_t>(offset)));
  const auto rest = std::span(bytes_).subspan(std::min(offset, bytes_.size()));
  return std::ranges::copy(rest.first(std::min(rest.size(), buffer.size())), buffer.begin()).out - buffer.begin();
}

CallResult RegularFile::write(uint64_t offset, std::span<uint8_t> bytes) {
  if (offset > INT64_MAX) return -EINVAL;
  if (const uint64_t end = offset + bytes.size(); end > size_) {
    if (const CallResult grown = isPrivate_ ? resize(end) : 0; grown < 0) return grown;
    size_ = end;
    ++version_;
  }
  if (descriptor_)
    return resultOf(pwrite(descriptor_.number(), bytes.data(), bytes.size(), static_cast<off_t>(offset)));
  std::ranges::copy(bytes, bytes_.data() + offset);
  return std::ssize(bytes);
}

CallResult RegularFile::resize(uint64_t size) {
  if (size > INT64_MAX) return -EINVAL;
  if (isPrivate_ && size > size_ + *quota_) return -ENOSPC;
  ++version_;
  if (!descriptor_) {
    bytes_.resize(size);
    if (size < bytes_.capacity() / 4) bytes_.shrink_to_fit();
  } else if (ftruncate(descriptor_.number(), static_cast<off_t>(size)) != 0) {
    return -errno;
  }
  if (isPrivate_) *quota_ -= size - size_;
  size_ = size;
  return 0;
}

}  // namespace stickler::host
