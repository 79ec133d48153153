#pragma once

#include <vector>

#include "host/file.h"
#include "support/files.h"

namespace stickler::host {

/// How many more bytes the guest's private files may hold.
using Quota = std::shared_ptr<uint64_t>;

/// A file with contents. They are those of a file of the host's, or else private: in memory until the run ends.
class RegularFile final : public File {
 public:
  /// It starts private and empty.
  RegularFile(uint32_t permissions, Quota quota) : File(FileKind::Regular, permissions), quota_(std::move(quota)) {}
  ~RegularFile() override;

  /// It stands for a file of the host's that need not be open yet.
  void describeHostFile(uint64_t size);
  /// The descriptor is kept, unless the file already has one with at least this access.
  void offerHostFile(Descriptor descriptor, bool isWritable);
  /// Takes a copy of the host's file, which must be open if its contents are to be kept.
  CallResult makePrivate(bool keepsContents);
  bool isPrivate() const { return isPrivate_; }

  /// Makes sure that there is a descriptor, through which the host can map the contents.
  CallResult makeMappable();
  /// -1 if there is none.
  int hostDescriptor() const { return descriptor_.number(); }
  bool isWritable() const { return isWritable_; }
  /// It changes whenever the size or the descriptor may have.
  uint64_t version() const { return version_; }

  uint64_t size() const override;
  CallResult read(uint64_t offset, std::span<uint8_t> buffer) override;
  CallResult write(uint64_t offset, std::span<uint8_t> bytes) override;
  CallResult resize(uint64_t size) override;

 private:
  const Quota quota_;
  bool isPrivate_ = true;
  bool isWritable_ = true;
  uint64_t size_ = 0;
  uint64_t version_ = 0;
  Descriptor descriptor_;
  /// The contents of a private file that has no descriptor. The host's limit on descriptors is too low to give every
  /// file one.
  std::vector<uint8_t> bytes_;
};

}  // namespace stickler::host
