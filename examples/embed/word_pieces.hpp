// Turns text into BERT's token ids. It knows only ASCII's capitals and punctuation, and keeps
// accents, so other text is better left to a real tokenizer.
#pragma once

#include <cctype>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace example {

class word_pieces {
 public:
  /// The file has a piece on each line. One that continues a word starts with `##`.
  explicit word_pieces(const std::filesystem::path& vocabulary) {
    std::ifstream file(vocabulary);
    if (!file) throw std::runtime_error(vocabulary.string() + " cannot be read");
    std::int64_t id = 0;
    for (std::string piece; std::getline(file, piece);) ids_[piece] = id++;
  }

  /// A text that would take more than `most` ids is cut short.
  std::vector<std::int64_t> ids_of(std::string_view text, std::size_t most) const {
    std::vector<std::int64_t> ids{ids_.at("[CLS]")};
    for (const std::string& word : words_in(text)) append(word, ids);
    if (ids.size() >= most) ids.resize(most - 1);
    ids.push_back(ids_.at("[SEP]"));
    return ids;
  }

 private:
  /// In lower case. Each mark of punctuation is a word, and some words are empty.
  static std::vector<std::string> words_in(std::string_view text) {
    std::vector<std::string> words(1);
    for (const char letter : text) {
      const auto byte = static_cast<unsigned char>(letter);
      if (std::ispunct(byte) != 0) words.emplace_back(1, letter);
      if (std::ispunct(byte) != 0 || std::isspace(byte) != 0) {
        words.emplace_back();
      } else {
        words.back() += static_cast<char>(std::tolower(byte));
      }
    }
    return words;
  }

  /// Takes the longest piece that fits, again and again.
  void append(const std::string& word, std::vector<std::int64_t>& ids) const {
    const std::size_t before = ids.size();
    for (std::size_t begin = 0, end = word.size(); begin < end;) {
      const auto found = ids_.find((begin > 0 ? "##" : "") + word.substr(begin, end - begin));
      if (found != ids_.end()) {
        ids.push_back(found->second);
        begin = end;
        end = word.size();
      } else if (--end == begin) {
        ids.resize(before);
        ids.push_back(ids_.at("[UNK]"));
      }
    }
  }

  std::unordered_map<std::string, std::int64_t> ids_;
};

}  // namespace example
