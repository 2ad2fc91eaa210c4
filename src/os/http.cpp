#include "os/http.hpp"

#include <curl/curl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <array>

#include "base/strings.hpp"
#include "base/text.hpp"

namespace whystall {
namespace {

struct Transfer {
  std::string body;
  std::size_t limit;
  const Http::OnProgress& on_progress;
  bool is_too_large = false;
};

std::size_t receive(char* bytes, std::size_t /*one*/, std::size_t count, void* context) {
  auto& transfer = *static_cast<Transfer*>(context);
  transfer.is_too_large = count > transfer.limit - transfer.body.size();
  if (transfer.is_too_large) return 0;
  transfer.body.append(bytes, count);
  transfer.on_progress(transfer.body.size());
  return count;
}

// A password in the address must not reach a log.
std::string without_password(const std::string& url) {
  const std::size_t start = url.find("://") + 3;
  const std::size_t at = url.substr(0, url.find('/', start)).rfind('@');
  return at == std::string::npos || at < start ? url : url.substr(0, start) + url.substr(at + 1);
}

}  // namespace

Expected<Http> Http::open(long timeout_s) {
  Expected<SharedLibrary> library = SharedLibrary::load("libcurl.so.4", "libcurl4");
  if (!library) library = SharedLibrary::load("libcurl-gnutls.so.4", "libcurl4");
  if (!library) return library.problem();
  std::shared_ptr<void> handle{WHYSTALL_FUNCTION(*library, curl_easy_init)(),
                               WHYSTALL_FUNCTION(*library, curl_easy_cleanup)};
  if (!handle) return Problem{"cannot download", "libcurl failed to start"};
  auto* const set = WHYSTALL_FUNCTION(*library, curl_easy_setopt);
  const std::array<std::pair<CURLoption, long>, 7> numbers{{{CURLOPT_FOLLOWLOCATION, 1},
                                                            {CURLOPT_MAXREDIRS, 5},
                                                            {CURLOPT_FAILONERROR, 1},
                                                            {CURLOPT_CONNECTTIMEOUT, timeout_s},
                                                            {CURLOPT_LOW_SPEED_LIMIT, 100},
                                                            {CURLOPT_LOW_SPEED_TIME, timeout_s},
                                                            {CURLOPT_TIMEOUT, 20 * timeout_s}}};
  for (const auto& [option, value] : numbers) set(handle.get(), option, value);
  set(handle.get(), CURLOPT_USERAGENT, "whystall");
  set(handle.get(), CURLOPT_ACCEPT_ENCODING, "");
  set(handle.get(), CURLOPT_WRITEFUNCTION, &receive);
  return Http{*library, std::move(handle)};
}

Expected<std::string> Http::attempt(const std::string& url, std::size_t limit, const OnProgress& on_progress) {
  auto* const set = WHYSTALL_FUNCTION(library_, curl_easy_setopt);
  Transfer transfer{"", limit, on_progress};
  std::array<char, CURL_ERROR_SIZE> detail{};
  set(handle_.get(), CURLOPT_URL, url.c_str());
  set(handle_.get(), CURLOPT_WRITEDATA, &transfer);
  set(handle_.get(), CURLOPT_ERRORBUFFER, detail.data());
  set(handle_.get(), CURLOPT_MAXFILESIZE_LARGE, static_cast<curl_off_t>(limit));
#if LIBCURL_VERSION_NUM >= 0x075500
  set(handle_.get(), CURLOPT_REDIR_PROTOCOLS_STR, url.starts_with("https:") ? "https" : "http,https");
#else
  set(handle_.get(), CURLOPT_REDIR_PROTOCOLS,
      url.starts_with("https:") ? CURLPROTO_HTTPS : CURLPROTO_HTTP | CURLPROTO_HTTPS);
#endif
  const CURLcode code = WHYSTALL_FUNCTION(library_, curl_easy_perform)(handle_.get());
  set(handle_.get(), CURLOPT_ERRORBUFFER, static_cast<char*>(nullptr));
  long status = 0;
  WHYSTALL_FUNCTION(library_, curl_easy_getinfo)(handle_.get(), CURLINFO_RESPONSE_CODE, &status);
  if (code == CURLE_OK && (status == 200 || url.starts_with("file:"))) return std::move(transfer.body);

  Problem problem{"cannot download " + without_password(url),
                  detail[0] != 0 ? detail.data() : WHYSTALL_FUNCTION(library_, curl_easy_strerror)(code)};
  if (code == CURLE_OK || code == CURLE_HTTP_RETURNED_ERROR)
    problem.cause = fmt::format("the server answered with status {}", status);
  if (transfer.is_too_large || code == CURLE_FILESIZE_EXCEEDED)
    problem.cause = "it is larger than the limit of " + format_bytes(static_cast<double>(limit));
  constexpr std::array passing{CURLE_COULDNT_CONNECT, CURLE_OPERATION_TIMEDOUT, CURLE_PARTIAL_FILE,
                               CURLE_GOT_NOTHING,     CURLE_RECV_ERROR,         CURLE_SEND_ERROR,
                               CURLE_HTTP2_STREAM,    CURLE_SSL_CONNECT_ERROR};
  if (holds(passing, code) || status >= 500 || status == 429 || status == 408) problem.error_number = EAGAIN;
  if (status == 404 || status == 410 || code == CURLE_FILE_COULDNT_READ_FILE) problem.error_number = ENOENT;
  return problem;
}

Expected<std::string> Http::get(const std::string& url, std::size_t limit, const OnProgress& on_progress) {
  for (unsigned tries = 1;; ++tries) {
    Expected<std::string> body = attempt(url, limit, on_progress);
    if (body || body.problem().error_number != EAGAIN || tries == 3) return body;
    ::usleep(200'000 * tries * tries);
  }
}

}  // namespace whystall
