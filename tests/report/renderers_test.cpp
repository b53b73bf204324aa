#include <gmock/gmock.h>

#include <sstream>

#include "report/html/page.hpp"
#include "report/terminal.hpp"

namespace headroom::report {
namespace {

using testing::HasSubstr;
using testing::Not;

std::string text_of(const Block& block, std::size_t width = 100) {
  return render_text({{Section{"", {block}}}}, {.width = width});
}

/// Every kind of block, with `text` in every place that takes any.
Document document_full_of(const std::string& text) {
  const Finding finding{.message = text, .next_step = text, .ruled_out = {text}};
  Table table{{{text}}};
  table.add({{text, text}}, text);
  const Plot plot{text,
                  text,
                  {text},
                  {text},
                  {{text, Stroke::curve, {{1, 1, text}, {2, 2, text}}}},
                  {{text, {{1, 2}}}}};
  const std::vector<Block> blocks{Paragraph{text, text},
                                  Paragraph{text, "", true},
                                  Facts{{text, text}},
                                  table,
                                  plot,
                                  Waterfall{text, text, text, {{text, 0, 1, text}}},
                                  Listing{text, {{1, text, 1, {{text}}, {finding}}}},
                                  Findings{{finding, Tone::grave, text, text}}};
  return {{{text, blocks}, {text, blocks}, {text, blocks, Fold::closed}}};
}

TEST(Terminal, AlignsByCharactersAndDropsEmptyColumns) {
  Table table{{{"Name"}, {"Unused"}, {"Time", Align::right}}};
  table.add({"µ", "", "1 s"});
  table.add({"longer", "", "100 s"}, "A title widens no column");
  EXPECT_EQ(text_of(table),
            "  Name     Time\n  µ         1 s\n  A title widens no column\n  longer  100 s\n");
}

TEST(Terminal, LeavesOutOptionalColumnsOnlyUntilATableFits) {
  Table table{
      {{"a"}, {"bb", Align::left, Fit::optional}, {"cc", Align::left, Fit::optional}, {"d"}}};
  table.add({"1", "2", "3", "4"});
  EXPECT_EQ(text_of(table, 14), "  a  bb  cc  d\n  1  2   3   4\n");
  EXPECT_EQ(text_of(table, 13), "  a  bb  d\n  1  2   4\n");
  EXPECT_EQ(text_of(table, 1), "  a  d\n  1  4\n");
}

TEST(Terminal, ShortensANameWhereItSaysLeast) {
  Table table{{{"", Align::left, Fit::shortened}}};
  table.add({"GEMM 8x8x8 (a_library_kernel_with_a_long_name)"});
  table.add({"vectorized_elementwise_kernel<add_functor>"});
  EXPECT_EQ(text_of(table, 34), "  GEMM 8x8x8\n  vectorized_elemen..<add_functor>\n");
}

TEST(Terminal, WrapsAtSpacesUnderALabel) {
  EXPECT_EQ(text_of(Paragraph{"one two three", "Note: "}, 13), "Note: one two\n      three\n");
}

TEST(Terminal, KeepsAUsersTextFromDrivingIt) {
  const std::string text = render_text(document_full_of("a\x1b[2J\xc2\x9b"
                                                        "b\r"),
                                       {});
  EXPECT_THAT(text, HasSubstr("a [2J  b"));
  EXPECT_EQ(text.find_first_of("\x1b\x9b\r"), std::string::npos);
}

TEST(Page, KeepsAUsersTextFromBeingMarkup) {
  std::ostringstream page;
  render_page(page, document_full_of("\"'><hostile>"));
  EXPECT_THAT(page.str(), HasSubstr("&#34;&#39;&#62;&#60;hostile&#62;"));
  EXPECT_THAT(page.str(), Not(HasSubstr("<hostile")));
}

}  // namespace
}  // namespace headroom::report
