// From the codes of packed weights to wgmma's first operand. Every value is a pair of the scales' 16-bit
// type, so that one instruction serves two weights.

constexpr bool input_is_bf16 = dtype_a == 0;
constexpr int input_mantissa = input_is_bf16 ? 7 : 10, input_bias = input_is_bf16 ? 127 : 15;

WSMODEL_HOST_DEVICE constexpr unsigned twice(unsigned half) { return half * 0x10001u; }
WSMODEL_HOST_DEVICE constexpr unsigned ones(int count) { return (1u << count) - 1; }
WSMODEL_HOST_DEVICE constexpr unsigned power_of_two(int exponent) {
  return twice((exponent + input_bias) << input_mantissa);
}

WSMODEL_DEVICE unsigned add_pairs(unsigned a, unsigned b) {
  if constexpr (input_is_bf16) asm("add.rn.bf16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
  if constexpr (!input_is_bf16) asm("add.rn.f16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
  return a;
}

WSMODEL_DEVICE unsigned subtract_pairs(unsigned a, unsigned b) {
  if constexpr (input_is_bf16) asm("sub.rn.bf16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
  if constexpr (!input_is_bf16) asm("sub.rn.f16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
  return a;
}

WSMODEL_DEVICE unsigned multiply_pairs(unsigned a, unsigned b) {
  if constexpr (input_is_bf16) asm("mul.rn.bf16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
  if constexpr (!input_is_bf16) asm("mul.rn.f16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
  return a;
}

// One half of a pair in both. ptxas folds this into the instruction that uses it.
WSMODEL_DEVICE unsigned spread(unsigned pair, int half) {
  if (half == 0) asm("{.reg .b16 low, high; mov.b32 {low, high}, %0; mov.b32 %0, {low, low};}" : "+r"(pair));
  if (half == 1)
    asm("{.reg .b16 low, high; mov.b32 {low, high}, %0; mov.b32 %0, {high, high};}" : "+r"(pair));
  return pair;
}

// (word & mask) ^ others. Given two constants, the compiler would make two instructions of it.
WSMODEL_DEVICE unsigned mask_and_flip(unsigned word, unsigned mask, unsigned others) {
  asm("lop3.b32 %0, %0, %1, %2, 0x6A;" : "+r"(word) : "r"(mask), "r"(others));
  return word;
}

// A thread's 32 codes of one band and slab, and the scales and zero points of its two rows.
struct Codes {
  static constexpr int groups = 0 < group_size && group_size < 64 ? 64 / greatest(group_size, 1) : 1;
  unsigned words[weight_bits];
  uint2 factors[groups];
};

// `count` bits of each of the two streams from bit `first` on, moved to bit `place`. The rest is junk.
WSMODEL_DEVICE unsigned moved_bits(const Codes& codes, int first, int count, int place) {
  const auto shifted = [](unsigned word, int left) { return left >= 0 ? word << left : word >> -left; };
  const int offset = first % 16;
  const unsigned low = shifted(codes.words[first / 16], place - offset);
  if (offset + count <= 16) return low;
  const int border = place + 16 - offset;
  const unsigned mask = twice(ones(border));
  return (low & mask) | (codes.words[first / 16 + 1] << border & ~mask);
}

// A code in the mantissa of a power of two is that power plus the code, with no conversion. The second code
// of a byte needs no shift if the mantissa has room for the whole byte.
WSMODEL_DEVICE unsigned integer_pair(const Codes& codes, int pair, unsigned zeros) {
  constexpr int middle = weight_is_signed ? 1 << (weight_bits - 1) : 0;
  if constexpr (weight_bits > input_mantissa) {
    // BF16 has room for 7 bits. The eighth picks between subtracting 256 and 128.
    const unsigned bits = moved_bits(codes, 8 * pair, 8, 0);
    const unsigned centered = subtract_pairs(mask_and_flip(bits, twice(0x7F), power_of_two(7)),
                                             mask_and_flip(bits, twice(0x80), power_of_two(8)));
    if constexpr (weight_is_signed && !zero_points) return centered;
    const unsigned rest = weight_is_signed ? 0 : power_of_two(7);
    return add_pairs(centered, zero_points ? spread(subtract_pairs(rest, zeros), pair % 2) : rest);
  } else {
    const int place = weight_bits == 4 && input_mantissa >= 8 ? pair % 2 * 4 : 0;
    const unsigned base = power_of_two(input_mantissa - place);
    const unsigned raised = weight_bits == 8
                                ? __byte_perm(codes.words[pair / 2], base, pair % 2 == 0 ? 0x5250 : 0x5351)
                                : mask_and_flip(moved_bits(codes, weight_bits * pair, weight_bits, place),
                                                twice(ones(weight_bits) << place), base);
    const unsigned origin = base | twice(middle << place);
    return subtract_pairs(raised, zero_points ? spread(add_pairs(origin, zeros), pair % 2) : origin);
  }
}

// With its exponent at the low end of the wider one, a float is off by a power of two, subnormal or not.
WSMODEL_DEVICE unsigned float_pair(const Codes& codes, int pair) {
  constexpr int place = input_mantissa - (weight_bits - 1 - weight_exponent_bits);
  constexpr int bias = ones(greatest(weight_exponent_bits, 1) - 1);
  const unsigned sign = moved_bits(codes, weight_bits * (pair + 1) - 1, 1, 15) & twice(0x8000);
  const unsigned small = mask_and_flip(moved_bits(codes, weight_bits * pair, weight_bits - 1, place),
                                       twice(ones(weight_bits - 1) << place), sign);
  return bias == input_bias ? small : multiply_pairs(small, power_of_two(input_bias - bias));
}

WSMODEL_DEVICE uint4 weights_of(const Codes& codes, int slice) {
  const uint2 factors = codes.factors[slice * Codes::groups / 4];
  const auto weights = [&](int quarter) {
    const int pair = 4 * slice + quarter;
    const unsigned exact =
        weight_exponent_bits == 0 ? integer_pair(codes, pair, factors.y) : float_pair(codes, pair);
    unsigned scaled = multiply_pairs(exact, spread(factors.x, pair % 2));
    // Sunk below the MMAs' fence, this would serialize them.
    asm volatile("" : "+r"(scaled));
    return scaled;
  };
  return {weights(0), weights(1), weights(2), weights(3)};
}

WSMODEL_DEVICE void read_word(unsigned address, unsigned& word) {
  asm volatile("ld.shared.u32 %0, [%1];" : "=r"(word) : "r"(address));
}
WSMODEL_DEVICE void read_words(unsigned address, unsigned& first, unsigned& second) {
  asm volatile("ld.shared.v2.u32 {%0, %1}, [%2];" : "=r"(first), "=r"(second) : "r"(address));
}

// From one block in shared memory, whose scales start with `group`.
WSMODEL_DEVICE Codes read_codes(unsigned block, unsigned scales, int group, unsigned thread) {
  Codes codes;
  unsigned* words = codes.words;
#pragma unroll
  for (int i = 0; i + 4 <= weight_bits; i += 4) {
    asm volatile("ld.shared.v4.u32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(words[i]), "=r"(words[i + 1]), "=r"(words[i + 2]), "=r"(words[i + 3])
                 : "r"(block + 512 * i + 16 * thread));
  }
  if constexpr (weight_bits % 4 >= 2) {
    constexpr int i = weight_bits / 4 * 4;
    read_words(block + 512 * i + 8 * thread, words[i], words[i + 1]);
  }
  if constexpr (weight_bits % 2 == 1)
    read_word(block + 512 * (weight_bits - 1) + 4 * thread, words[weight_bits - 1]);

  constexpr int entry_bytes = zero_points ? 8 : 4;
#pragma unroll
  for (int i = 0; i < Codes::groups; ++i) {
    const unsigned entry = scales + ((group + i) * 32 + thread / 4) * entry_bytes;
    if constexpr (zero_points) read_words(entry, codes.factors[i].x, codes.factors[i].y);
    if constexpr (!zero_points) read_word(entry, codes.factors[i].x), codes.factors[i].y = 0;
  }
  return codes;
}
