#include "common/suggestion.h"

#include "common/memory.h"

#include <ctype.h>
#include <strings.h>

enum { LONGEST_WORD = 48, FAR = 2 * LONGEST_WORD };

static size_t smaller(size_t a, size_t b) {
    return a < b ? a : b;
}

static bool same_letter(char a, char b) {
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

// Counts the insertions, deletions, replacements and swaps of neighbours that turn `a` into `b`.
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length) {
    // edits[i][j] is the distance between the first i letters of `a` and the first j of `b`.
    size_t edits[LONGEST_WORD + 1][LONGEST_WORD + 1];
    for (size_t i = 0; i <= a_length; i++) {
        for (size_t j = 0; j <= b_length; j++) {
            size_t least = i + j;
            if (i > 0 && j > 0)
                least = smaller(smaller(edits[i - 1][j], edits[i][j - 1]) + 1,
                                edits[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
                same_letter(a[i - 2], b[j - 1]))
                least = smaller(least, edits[i - 2][j - 2] + 1);
            edits[i][j] = least;
        }
    }
    return edits[a_length][b_length];
}

// A word is close if at most a third of the typed letters are wrong, or if it begins with them.
static size_t distance_if_close(const char *typed, const char *word, size_t word_length) {
    const size_t length = strlen(typed);
    if (length < 2 || length > LONGEST_WORD || word_length > LONGEST_WORD)
        return FAR;
    const size_t distance = edit_distance(typed, length, word, word_length);
    const bool is_prefix = length <= word_length && strncasecmp(typed, word, length) == 0;
    return distance <= length / 3 || is_prefix ? distance : FAR;
}

char *suggestion(const char *typed, const char *known) {
    typed += strspn(typed, "-");
    const char *best = NULL;
    size_t least = FAR;
    for (const char *word = known; *word; word += strspn(word, "|")) {
        const char *name = word + strspn(word, "-");
        const size_t length = strcspn(name, "|");
        const size_t distance = distance_if_close(typed, name, length);
        if (distance < least) {
            least = distance;
            best = word;
        }
        word = name + length;
    }
    return best ? format_text("; did you mean %.*s?", (int)strcspn(best, "|"), best)
                : copy_text("", 0);
}
