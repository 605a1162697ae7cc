// Ranks sentences by how near their meaning is to a query's, with all-MiniLM-L6-v2, of which
// loomtile_add_model makes a library. One program takes any number of sentences, of any length:
//
//   tools/dev example embed [QUERY [SENTENCE...]]
#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstddef>
#include <functional>
#include <iomanip>
#include <iostream>
#include <loomtile/loomtile.hpp>
#include <minilm.hpp>
#include <string>
#include <utility>
#include <vector>

#include "word_pieces.hpp"

namespace lt = loomtile;

constexpr std::size_t most_tokens = 256;  // the longest that the model was trained on

constexpr auto states =
    lt::input<"states", float, lt::dyn, lt::dyn, minilm::last_hidden_state_extents[2]>;
constexpr auto is_token = lt::input<"is_token", lt::i64, lt::dyn, lt::dyn>;

// A sentence's embedding is the sum of its tokens', less the padding, scaled to a length of 1.
constexpr auto counted = is_token | lt::cast<float>() | lt::unsqueeze(lt::axis<2>);
constexpr auto sums = (states * counted) | lt::reduce_sum(lt::axis<1>, lt::keep_dims<false>);
constexpr auto embeddings = sums / ((sums * sums) | lt::reduce_sum(lt::axis<1>) | lt::sqrt());

// The first row is the query's.
constexpr auto cosines = embeddings | lt::slice(lt::range<1>) |
                         lt::matmul(embeddings | lt::slice(lt::range<0, 1>) | lt::transpose());

/// A row for each text, padded to the longest.
struct batch {
  batch(const std::vector<std::string>& texts, const example::word_pieces& tokenizer) {
    std::vector<std::vector<lt::i64>> rows;
    lt::index_t longest = 0;
    for (const std::string& text : texts)
      longest =
          std::max(longest, std::ssize(rows.emplace_back(tokenizer.ids_of(text, most_tokens))));
    ids = mask = segments = lt::tensor<lt::i64>({std::ssize(rows), longest});
    lt::index_t start = 0;
    for (const std::vector<lt::i64>& row : rows) {
      std::ranges::copy(row, ids.data() + start);
      std::fill_n(mask.data() + start, row.size(), 1);
      start += longest;
    }
  }

  lt::tensor<lt::i64> ids;
  lt::tensor<lt::i64> mask;
  lt::tensor<lt::i64> segments;
};

int main(int argc, char** argv) try {
  CLI::App app("Ranks sentences by how near their meaning is to a query's.");
  std::string query = "How do I make my program faster?";
  std::vector<std::string> sentences{
      "The cat sleeps on the warm windowsill.", "Profile the code, then optimise its hottest loop.",
      "A cheetah is the fastest animal on land.", "Compilers can vectorise loops to speed them up.",
      "Knead the dough and let it rise overnight."};
  app.add_option("query", query)->capture_default_str();
  app.add_option("sentences", sentences);
  CLI11_PARSE(app, argc, argv);

  std::vector<std::string> texts{query};
  texts.insert(texts.end(), sentences.begin(), sentences.end());
  const batch tokens(texts, example::word_pieces(LOOMTILE_VOCABULARY));
  const minilm::results found = minilm::model()(tokens.ids, tokens.mask, tokens.segments);
  const auto seen = lt::view(found.data(), {found.extent(0), found.extent(1), found.extent(2)});
  const lt::tensor<float> scores =
      lt::compile(cosines, lt::target::cpu)(states = seen, is_token = tokens.mask);

  std::vector<std::pair<float, std::string>> ranking;
  for (const float score : scores) ranking.emplace_back(score, sentences[ranking.size()]);
  std::ranges::sort(ranking, std::greater{});
  std::cout << query << '\n' << std::fixed << std::setprecision(3);
  for (const auto& [score, sentence] : ranking)
    std::cout << std::setw(8) << score << "  " << sentence << '\n';
} catch (const std::exception& fault) {
  std::cerr << fault.what() << '\n';
  return 1;
}
