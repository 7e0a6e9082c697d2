// Atomic updates of global memory. Each gives what was there, or zero where it is off.

// `update` gets the address and the value as `Word`, which is as wide as `T`.
template <class T, class Word = Wrapping<T>, class Update>
WSMODEL_DEVICE Value<T> updated(char* base, const Target& target, Value<T> value, const Update& update) {
  if (!target.is_on) return 0;
  return reinterpreted<T, Word>(
      update(reinterpret_cast<Word*>(base) + target.offset, reinterpreted<Word, T>(value)));
}

template <class T>
constexpr bool is_wide_real = Same<T, float>::value || Same<T, double>::value;
template <class T>
using Signed = typename Pick<sizeof(T) == 8, i64, int>::Type;

template <class T>
WSMODEL_DEVICE Value<T> atomic_add(char* base, const Target& target, Value<T> value) {
  if constexpr (is_narrow<T>) {
    return updated<T, u16>(base, target, value, [](u16* to, u16 bits) {
      if (Same<T, bf16>::value)
        asm volatile("atom.global.add.noftz.bf16 %0, [%1], %0;" : "+h"(bits) : "l"(to) : "memory");
      if (Same<T, fp16>::value)
        asm volatile("atom.global.add.noftz.f16 %0, [%1], %0;" : "+h"(bits) : "l"(to) : "memory");
      return bits;
    });
  } else {
    using Added = typename Pick<is_wide_real<T>, T, Wrapping<T>>::Type;
    return updated<T, Added>(base, target, value, [](Added* to, Added more) { return atomicAdd(to, more); });
  }
}

template <class Word, bool IsMax>
WSMODEL_DEVICE Word keep_extreme(Word* to, Word word) {
  return IsMax ? atomicMax(to, word) : atomicMin(to, word);
}

// As integers, positive reals are in their own order, and negative ones in the opposite.
template <class T, bool IsMax>
WSMODEL_DEVICE T atomic_extreme(char* base, const Target& target, T value) {
  if (is_wide_real<T> ? reinterpreted<Signed<T>, T>(value) < 0 : T(-1) > 0)
    return updated<T>(base, target, value, keep_extreme<Wrapping<T>, IsMax != is_wide_real<T>>);
  return updated<T, Signed<T>>(base, target, value, keep_extreme<Signed<T>, IsMax>);
}
template <class T>
WSMODEL_DEVICE T atomic_min(char* base, const Target& target, T value) {
  return atomic_extreme<T, false>(base, target, value);
}
template <class T>
WSMODEL_DEVICE T atomic_max(char* base, const Target& target, T value) {
  return atomic_extreme<T, true>(base, target, value);
}

template <class T>
WSMODEL_DEVICE T atomic_and(char* base, const Target& target, T value) {
  return updated<T>(base, target, value,
                    [](Wrapping<T>* to, Wrapping<T> word) { return atomicAnd(to, word); });
}

template <class T>
WSMODEL_DEVICE T atomic_or(char* base, const Target& target, T value) {
  return updated<T>(base, target, value,
                    [](Wrapping<T>* to, Wrapping<T> word) { return atomicOr(to, word); });
}

template <class T>
WSMODEL_DEVICE T atomic_xor(char* base, const Target& target, T value) {
  return updated<T>(base, target, value,
                    [](Wrapping<T>* to, Wrapping<T> word) { return atomicXor(to, word); });
}

template <class T>
WSMODEL_DEVICE T atomic_exchange(char* base, const Target& target, T value) {
  return updated<T>(base, target, value,
                    [](Wrapping<T>* to, Wrapping<T> word) { return atomicExch(to, word); });
}
