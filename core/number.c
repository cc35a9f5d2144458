#include "core/number.h"

#include <ctype.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { LONGEST_LITERAL = 800, INTEGER_BITS = 126 };

/* The C locale is built in, so getting it neither allocates nor fails. */
static locale_t c_locale(void) {
  return newlocale(LC_ALL_MASK, "C", (locale_t)0);
}

static int digit_value(char c) {
  if (c >= '0' && c <= '9') return c - '0';
  const int letter = (c | ' ') - 'a';
  return letter >= 0 && letter < 6 ? 10 + letter : 16;
}

static size_t skip_digits(const char *text, size_t at, int base) {
  const size_t start = at;
  while (digit_value(text[at]) < base ||
         (text[at] == '_' && at > start && digit_value(text[at + 1]) < base))
    at++;
  return at;
}

static bool read_integer(const char *digits, size_t length, int base, Number *number) {
  Wide value = 0;
  for (size_t i = 0; i < length; i++) {
    if (digits[i] == '_') continue;
    if (value >= ((Wide)1 << INTEGER_BITS) / base) return false;
    value = value * base + digit_value(digits[i]);
  }
  *number = number_integer(value);
  return length > 0;
}

static bool read_float(const char *text, size_t length, Number *number) {
  char plain[LONGEST_LITERAL + 1];
  size_t size = 0;
  if (length > LONGEST_LITERAL) return false;
  for (size_t i = 0; i < length; i++)
    if (text[i] != '_') plain[size++] = text[i];
  plain[size] = '\0';
  const locale_t locale = c_locale();
  *number = number_float(strtod_l(plain, nullptr, locale));
  freelocale(locale);
  return true;
}

static int base_of_prefix(const char *text) {
  if (text[0] != '0') return 10;
  switch (text[1] | ' ') {
  case 'x': return 16;
  case 'o': return 8;
  case 'b': return 2;
  default: return 10;
  }
}

size_t number_scan(const char *text, Number *number) {
  const int base = base_of_prefix(text);
  if (base != 10) {
    const size_t end = skip_digits(text, 2, base);
    return read_integer(text + 2, end - 2, base, number) ? end : 0;
  }
  const size_t whole = skip_digits(text, 0, 10);
  size_t end = text[whole] == '.' ? skip_digits(text, whole + 1, 10) : whole;
  if (whole == 0 && end <= 1) return 0;
  if ((text[end] | ' ') == 'e') {
    const size_t digits = end + 1 + (text[end + 1] == '-' || text[end + 1] == '+');
    if (digit_value(text[digits]) < 10) end = skip_digits(text, digits, 10);
  }
  const bool imaginary = (text[end] | ' ') == 'j';
  if (end == whole && !imaginary && read_integer(text, end, 10, number)) return end;
  if (!read_float(text, end, number)) return 0;
  if (imaginary) *number = (Number){0, 0, number->real, KIND_COMPLEX};
  return end + imaginary;
}

static size_t scan_word(const char *text, Number *number) {
  const struct {
    const char *word;
    Number number;
  } words[] = {{"nan", number_float(NAN)},
               {"infinity", number_float(INFINITY)},
               {"inf", number_float(INFINITY)},
               {"true", number_bool(true)},
               {"false", number_bool(false)}};
  for (int i = 0; i < COUNT_OF(words); i++)
    if (strncasecmp(text, words[i].word, strlen(words[i].word)) == 0) {
      const size_t length = strlen(words[i].word);
      const bool imaginary = words[i].number.kind == KIND_FLOAT && (text[length] | ' ') == 'j';
      *number = imaginary ? (Number){0, 0, words[i].number.real, KIND_COMPLEX} : words[i].number;
      return length + imaginary;
    }
  return 0;
}

/* Returns what follows the number, or null. */
static const char *scan_signed(const char *text, Number *number) {
  const bool negative = *text == '-';
  text += negative || *text == '+';
  size_t length = number_scan(text, number);
  if (length == 0) length = scan_word(text, number);
  if (length == 0) return nullptr;
  if (!negative) return text + length;
  if (number_is_exact(*number))
    *number = number_integer(-number->integer);
  else if (number->kind == KIND_FLOAT)
    number->real = -number->real;
  else
    number->imag = -number->imag;
  return text + length;
}

bool number_parse(const char *text, Number *number) {
  static const char spaces[] = " \t\r\n";
  text = scan_signed(text + strspn(text, spaces), number);
  if (text && (*text == '+' || *text == '-') && number->kind != KIND_COMPLEX) {
    const double real = number->real;
    text = scan_signed(text, number);
    if (!text || number->kind != KIND_COMPLEX) return false;
    number->real = real;
  }
  return text && text[strspn(text, spaces)] == '\0';
}

static Label integer_label(Wide value) {
  char digits[48], *at = digits + sizeof digits;
  *--at = '\0';
  for (UnsignedWide rest = value < 0 ? -(UnsignedWide)value : (UnsignedWide)value;;) {
    *--at = (char)('0' + (int)(rest % 10));
    if ((rest /= 10) == 0) break;
  }
  Label label;
  snprintf(label.text, sizeof label.text, "%s%s", value < 0 ? "-" : "", at);
  return label;
}

static Label float_label(double value, bool single) {
  Label label = {"nan"};
  if (isnan(value)) return label;
  const locale_t locale = c_locale(), previous = uselocale(locale);
  for (int digits = single ? 6 : 15; digits <= 17; digits++) {
    snprintf(label.text, sizeof label.text, "%.*g", digits, value);
    const double read_back = strtod(label.text, nullptr);
    if (single ? (float)read_back == (float)value : read_back == value) break;
  }
  uselocale(previous);
  freelocale(locale);
  return label;
}

Label number_label(Number number, Dtype dtype) {
  if (number.kind == KIND_BOOL) return number.integer ? (Label){"True"} : (Label){"False"};
  if (number_is_exact(number)) return integer_label(number.integer);
  const bool single = dtype_size(dtype_part(dtype)) < 8;
  const Label real = float_label(number.real, single);
  if (number.kind == KIND_FLOAT) return real;
  const Label imag = float_label(number.imag, single);
  Label label;
  snprintf(label.text, sizeof label.text, "%.30s%s%.30sj", real.text,
           imag.text[0] == '-' ? "" : "+", imag.text);
  return label;
}
