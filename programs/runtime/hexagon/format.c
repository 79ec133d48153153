// printf's conversions. Numbers are converted exactly and in integers, so printing raises no FP flag.

#include "format.h"

#include <stdint.h>
#include <string.h>

#include "double.h"

struct Field {
  bool left, zeros, alternate, capitals;
  // What stands before a number that is not negative, or zero.
  char plus;
  int width;
  // Negative if none was given.
  int precision;
};

static void put(struct Sink* sink, char character) {
  if (sink->used == sink->capacity && sink->file >= 0) {
    __write_all(sink->file, sink->buffer, sink->used);
    sink->used = 0;
  }
  if (sink->used < sink->capacity) sink->buffer[sink->used++] = character;
  ++sink->total;
}

static void repeat(struct Sink* sink, char character, int count) {
  while (count-- > 0) put(sink, character);
}

static void put_text(struct Sink* sink, const char* text, size_t length) {
  while (length-- > 0) put(sink, *text++);
}

// Puts the padding and the prefix that go before a body of this length, and returns the padding that goes after it.
static int open_field(struct Sink* sink, const struct Field* field, const char* prefix, int length) {
  const int padding = field->width - length - (int)strlen(prefix);
  if (!field->left && !field->zeros) repeat(sink, ' ', padding);
  put_text(sink, prefix, strlen(prefix));
  if (!field->left && field->zeros) repeat(sink, '0', padding);
  return field->left ? padding : 0;
}

static void put_string(struct Sink* sink, struct Field field, const char* prefix, const char* text, size_t length) {
  field.zeros = false;
  const int padding = open_field(sink, &field, prefix, length);
  put_text(sink, text, length);
  repeat(sink, ' ', padding);
}

// Writes backwards from `end`, and returns the first digit.
static char* digits_of(uint64_t value, unsigned base, bool capitals, int at_least, char* end) {
  for (uint64_t rest; value != 0 || at_least > 0; value = rest, --at_least) {
    // Dividing by a variable would be a slow call.
    rest = base == 10 ? value / 10 : value >> __builtin_ctz(base);
    *--end = (capitals ? "0123456789ABCDEF" : "0123456789abcdef")[value - rest * base];
  }
  return end;
}

static void put_integer(struct Sink* sink, struct Field field, const char* prefix, uint64_t value, unsigned base) {
  char text[22], *const end = text + sizeof text;
  const char* digits = digits_of(value, base, field.capitals, 0, end);
  int leading = (field.precision < 0 ? 1 : field.precision) - (end - digits);
  if (leading <= 0) leading = base == 8 && field.alternate;
  field.zeros &= field.precision < 0;
  const int padding = open_field(sink, &field, prefix, leading + (end - digits));
  repeat(sink, '0', leading);
  put_text(sink, digits, end - digits);
  repeat(sink, ' ', padding);
}

// A number as d.ddd times a power, with every digit beyond `count` zero.
struct Digits {
  // A double has at most 767 significant decimal digits.
  uint8_t values[770];
  int count;
  int exponent;
};

static struct Digits decimal_digits(double value) {
  struct Digits number = {.count = 0};
  if (is_zero(value)) return number;
  struct Unpacked parts = unpack(value);
  const int unused_bits = __builtin_ctzll(parts.significand);
  const int power = parts.exponent - 52 + unused_bits;
  // Lowest digit first, until the end. Halving is multiplying by five and moving the point.
  for (uint64_t rest = parts.significand >> unused_bits; rest != 0; rest /= 10)
    number.values[number.count++] = rest % 10;
  for (int steps = power < 0 ? -power : power; steps > 0;) {
    uint32_t factor = 1, carry = 0;
    for (; steps > 0 && factor < 1 << 24; --steps) factor *= power < 0 ? 5 : 2;
    for (int index = 0; index < number.count || carry != 0; ++index, carry /= 10) {
      if (index == number.count) number.values[number.count++] = 0;
      carry += number.values[index] * factor;
      number.values[index] = carry % 10;
    }
  }
  number.exponent = number.count - 1 + (power < 0 ? power : 0);
  for (int low = 0, high = number.count - 1; low < high; ++low, --high) {
    const uint8_t kept = number.values[low];
    number.values[low] = number.values[high];
    number.values[high] = kept;
  }
  return number;
}

static struct Digits hexadecimal_digits(double value) {
  struct Digits number = {.count = 0};
  if (is_zero(value)) return number;
  const struct Unpacked parts = unpack(value);
  for (int shift = 52; shift >= 0; shift -= 4) number.values[number.count++] = parts.significand >> shift & 15;
  number.exponent = parts.exponent;
  return number;
}

static void drop_trailing_zeros(struct Digits* number) {
  while (number->count > 0 && number->values[number->count - 1] == 0) --number->count;
}

// Rounds to nearest, with ties to even. A hexadecimal number starts with 1, so only a decimal one can carry out.
static void keep_digits(struct Digits* number, int kept, int base) {
  drop_trailing_zeros(number);
  if (kept >= number->count) return;
  const int next = kept < 0 ? 0 : number->values[kept];
  const bool is_odd = kept > 0 && number->values[kept - 1] % 2 != 0;
  const bool rounds_up = 2 * next > base || (2 * next == base && (number->count > kept + 1 || is_odd));
  number->count = kept < 0 ? 0 : kept;
  if (!rounds_up) return drop_trailing_zeros(number);
  while (number->count > 0 && number->values[number->count - 1] == base - 1) --number->count;
  if (number->count == 0) number->values[number->count++] = 0, ++number->exponent;
  ++number->values[number->count - 1];
}

// `point` is how many of the digits stand before the point; it may be negative.
static void put_digits(struct Sink* sink, const struct Field* field, const char* prefix, const struct Digits* number,
                       int point, const char* suffix) {
  const int first = point > 0 ? 0 : point - 1, end = point + field->precision;
  const bool has_point = field->precision > 0 || field->alternate;
  const int padding = open_field(sink, field, prefix, end - first + has_point + strlen(suffix));
  for (int index = first; index < end; ++index) {
    char digit;
    digits_of(index >= 0 && index < number->count ? number->values[index] : 0, 16, field->capitals, 1, &digit + 1);
    put(sink, digit);
    if (index == point - 1 && has_point) put(sink, '.');
  }
  put_text(sink, suffix, strlen(suffix));
  repeat(sink, ' ', padding);
}

static void put_with_exponent(struct Sink* sink, const struct Field* field, const char* prefix,
                              const struct Digits* number, char letter) {
  char text[8] = "";
  const int exponent = number->exponent;
  char* suffix =
      digits_of(exponent < 0 ? -exponent : exponent, 10, false, letter == 'e' ? 2 : 1, text + sizeof text - 1);
  *--suffix = exponent < 0 ? '-' : '+';
  *--suffix = field->capitals ? letter - 'a' + 'A' : letter;
  put_digits(sink, field, prefix, number, 1, suffix);
}

static void put_double(struct Sink* sink, struct Field field, char conversion, double value) {
  char prefix[4] = {sign_of(value) ? '-' : field.plus};
  if (!is_finite(value)) {
    return put_string(sink, field, prefix, &"infINFnanNAN"[6 * is_nan(value) + 3 * field.capitals], 3);
  }
  struct Digits number = conversion == 'a' ? hexadecimal_digits(value) : decimal_digits(value);
  drop_trailing_zeros(&number);
  if (field.precision < 0) field.precision = conversion != 'a' ? 6 : number.count > 0 ? number.count - 1 : 0;
  if (conversion == 'a') {
    keep_digits(&number, 1 + field.precision, 16);
    return put_with_exponent(sink, &field, strcat(prefix, field.capitals ? "0X" : "0x"), &number, 'p');
  }
  if (conversion == 'g') {
    const int significant = field.precision == 0 ? 1 : field.precision;
    keep_digits(&number, significant, 10);
    conversion = number.exponent < -4 || number.exponent >= significant ? 'e' : 'f';
    field.precision = (field.alternate ? significant : number.count) - 1 - (conversion == 'f' ? number.exponent : 0);
    if (field.precision < 0) field.precision = 0;
  }
  keep_digits(&number, 1 + field.precision + (conversion == 'f' ? number.exponent : 0), 10);
  if (conversion == 'e') return put_with_exponent(sink, &field, prefix, &number, 'e');
  put_digits(sink, &field, prefix, &number, number.exponent + 1, "");
}

static int parse_count(const char** format, va_list* arguments) {
  if (**format == '*') return ++*format, va_arg(*arguments, int);
  int count = 0;
  for (; **format >= '0' && **format <= '9'; ++*format) count = count * 10 + **format - '0';
  return count;
}

static struct Field parse_field(const char** format, va_list* arguments) {
  struct Field field = {.precision = -1};
  for (char flag; (flag = **format) != 0 && strchr("-0#+ ", flag) != NULL; ++*format) {
    field.left |= flag == '-';
    field.zeros |= flag == '0';
    field.alternate |= flag == '#';
    if (flag == '+' || (flag == ' ' && field.plus == 0)) field.plus = flag;
  }
  field.width = parse_count(format, arguments);
  if (field.width < 0) field.left = true, field.width = -field.width;
  if (**format == '.') ++*format, field.precision = parse_count(format, arguments);
  return field;
}

// How many bits an integer argument has. A long double is a double.
static int parse_length(const char** format) {
  int bits = 32;
  for (; **format != 0 && strchr("hljztL", **format) != NULL; ++*format) {
    if (**format == 'h') bits /= 2;
    if (**format == 'j' || (**format == 'l' && (*format)[-1] == 'l')) bits = 64;
  }
  return bits;
}

// The argument's bits, moved to the top.
static uint64_t take_integer(va_list* arguments, int bits) {
  return bits == 64 ? va_arg(*arguments, uint64_t) : (uint64_t)va_arg(*arguments, uint32_t) << (64 - bits);
}

static void convert(struct Sink* sink, struct Field field, int bits, char conversion, va_list* arguments) {
  field.capitals = conversion >= 'A' && conversion <= 'Z';
  switch (conversion) {
    case 'd':
    case 'i': {
      const int64_t value = (int64_t)take_integer(arguments, bits) >> (64 - bits);
      return put_integer(sink, field, (char[2]){value < 0 ? '-' : field.plus}, value < 0 ? -(uint64_t)value : value,
                         10);
    }
    case 'u':
    case 'o':
      return put_integer(sink, field, "", take_integer(arguments, bits) >> (64 - bits), conversion == 'u' ? 10 : 8);
    case 'p':
    case 'x':
    case 'X': {
      const uint64_t value = take_integer(arguments, bits) >> (64 - bits);
      const bool has_prefix = conversion == 'p' || (field.alternate && value != 0);
      return put_integer(sink, field, !has_prefix ? "" : field.capitals ? "0X" : "0x", value, 16);
    }
    case 'c': return put_string(sink, field, "", &(char){va_arg(*arguments, int)}, 1);
    case 's': {
      const char* text = va_arg(*arguments, const char*) ?: "(null)";
      return put_string(sink, field, "", text, strnlen(text, field.precision < 0 ? SIZE_MAX : field.precision));
    }
    case 'n': memcpy(va_arg(*arguments, void*), &(uint64_t){sink->total}, bits / 8); return;
    default:
      if (strchr("aefgAEFG", conversion) == NULL) return put(sink, conversion);
      return put_double(sink, field, conversion | 0x20, va_arg(*arguments, double));
  }
}

int __format(struct Sink* sink, const char* format, va_list given) {
  va_list arguments;
  va_copy(arguments, given);
  while (*format != 0) {
    if (*format++ != '%') {
      put(sink, format[-1]);
      continue;
    }
    const struct Field field = parse_field(&format, &arguments);
    const int bits = parse_length(&format);
    if (*format != 0) convert(sink, field, bits, *format++, &arguments);
  }
  va_end(arguments);
  return sink->total;
}
