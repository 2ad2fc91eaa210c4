#include "base/gzip.hpp"

#define ZLIB_CONST
#include <fmt/core.h>
#include <zlib.h>

#include <array>
#include <memory>
#include <new>

#include "base/text.hpp"

namespace whystall {
namespace {

constexpr int gzip_window_bits = 16 + MAX_WBITS;  // adding 16 asks zlib for gzip's header and checksum

// Calls `step` until the stream ends or fails, or the output passes `limit`. Returns zlib's last status.
int pump(z_stream& stream, std::string_view input, std::string& output, std::size_t limit, auto step) {
  stream.next_in = reinterpret_cast<const Bytef*>(input.data());
  stream.avail_in = static_cast<uInt>(input.size());
  std::array<char, 64 * kib> block;
  int status = Z_OK;
  while (status == Z_OK && output.size() <= limit) {
    stream.next_out = reinterpret_cast<Bytef*>(block.data());
    stream.avail_out = block.size();
    status = step();
    output.append(block.data(), block.size() - stream.avail_out);
  }
  return status;
}

}  // namespace

std::string gzip(std::string_view content) {
  constexpr int level = 4;  // higher ones take twice as long, to save a tenth
  z_stream stream{};
  if (deflateInit2(&stream, level, Z_DEFLATED, gzip_window_bits, 8, Z_DEFAULT_STRATEGY) != Z_OK) throw std::bad_alloc{};
  const std::unique_ptr<z_stream, int (*)(z_stream*)> owner{&stream, deflateEnd};
  std::string compressed;
  pump(stream, content, compressed, compressed.max_size(), [&] { return deflate(&stream, Z_FINISH); });
  return compressed;
}

Expected<std::string> gunzip(std::string_view compressed, std::size_t limit) {
  z_stream stream{};
  if (inflateInit2(&stream, gzip_window_bits) != Z_OK) throw std::bad_alloc{};
  const std::unique_ptr<z_stream, int (*)(z_stream*)> owner{&stream, inflateEnd};
  std::string content;
  const int status = pump(stream, compressed, content, limit, [&] { return inflate(&stream, Z_NO_FLUSH); });
  const auto failure = [](std::string cause) { return Problem{"cannot decompress it", std::move(cause)}; };
  if (content.size() > limit)
    return failure("its content is larger than the limit of " + format_bytes(static_cast<double>(limit)));
  if (status == Z_BUF_ERROR)
    return failure(fmt::format("it is truncated: it ends after {} bytes", format_count(compressed.size())));
  if (status != Z_STREAM_END)
    return failure(fmt::format("it is damaged: {}", stream.msg != nullptr ? stream.msg : zError(status)));
  if (stream.avail_in > 0) return failure("it is damaged: other data follows its end");
  return content;
}

}  // namespace whystall
