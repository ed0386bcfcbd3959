// Scalar functions with IEEE special cases and a few ULP of error. A shader gets only those that it calls.
// WGSL's own promise too little, so these use only + - * / and bits. Their polynomials are Taylor series.

fn from_bits(bits: u32) -> f32 {
  // A constant NaN or Inf does not compile, and a driver may assume that neither occurs.
  return bitcast<f32>(bits | runtime_zero);
}

fn opaque(x: f32) -> f32 {
  // Drivers rearrange float arithmetic as if it were exact. They cannot see through this.
  return from_bits(bitcast<u32>(x));
}

fn magnitude(x: f32) -> u32 {
  return bitcast<u32>(x) & 0x7fffffffu;
}

fn is_nan(x: f32) -> bool {
  // Drivers may fold x != x to false, so test the bits.
  return magnitude(x) > 0x7f800000u;
}

fn is_finite(x: f32) -> bool {
  return magnitude(x) < 0x7f800000u;
}

fn either_nan(a: f32, b: f32) -> bool {
  return max(magnitude(a), magnitude(b)) > 0x7f800000u;
}

fn with_sign(size: f32, signed_like: f32) -> f32 {
  return bitcast<f32>(bitcast<u32>(size) ^ (bitcast<u32>(signed_like) & 0x80000000u));
}

fn negate(x: f32) -> f32 {
  return bitcast<f32>(bitcast<u32>(x) ^ 0x80000000u);
}

fn equal(a: f32, b: f32) -> bool {
  return (a == b) & !either_nan(a, b);
}

fn less(a: f32, b: f32) -> bool {
  return (a < b) & !either_nan(a, b);
}

fn less_equal(a: f32, b: f32) -> bool {
  return (a <= b) & !either_nan(a, b);
}

fn maximum(a: f32, b: f32) -> f32 {
  return select(max(a, b), from_bits(0x7fc00000u), either_nan(a, b));
}

fn minimum(a: f32, b: f32) -> f32 {
  return select(min(a, b), from_bits(0x7fc00000u), either_nan(a, b));
}

fn plain_divide(a: f32, b: f32) -> f32 {
  return a / b;
}

fn divide(dividend: f32, divisor: f32) -> f32 {
  // A GPU multiplies by an approximate reciprocal, which is flushed to zero past 2^126. So is a tiny remainder.
  let larger = max(magnitude(dividend), magnitude(divisor));
  let scale = select(select(1.0, 0x1p40f, larger < 0x50000000u), 0.25, magnitude(divisor) > 0x7e000000u);
  let a = opaque(dividend * scale);
  let b = opaque(divisor * scale);
  // One correction makes exact quotients exact.
  let q = opaque(a / b);
  let refined = q + opaque(fma(-q, b, a)) / b;
  return select(q, refined, is_finite(refined) & (q != 0.0));
}

fn plain_square_root(x: f32) -> f32 {
  return select(sqrt(x), from_bits(0x7fc00000u), x < 0.0);
}

fn square_root(x: f32) -> f32 {
  let s = opaque(plain_square_root(x));
  let refined = s + 0.5 * opaque(fma(-s, s, x)) / s;
  return select(s, refined, is_finite(refined));
}

fn reciprocal_root(x: f32) -> f32 {
  return 1.0 / plain_square_root(x);
}

fn scale_by(x: f32, exponent: i32) -> f32 {
  // Two factors, since 2^exponent itself may be out of range.
  let half = exponent >> 1u;
  return x * bitcast<f32>((half + 127) << 23u) * bitcast<f32>((exponent - half + 127) << 23u);
}

fn small_expm1(r: f32) -> f32 {
  let p = 0.5 + r * (1.0 / 6.0 + r * (1.0 / 24.0 + r * (1.0 / 120.0 + r * (1.0 / 720.0 + r * (1.0 / 5040.0)))));
  return fma(r * r, p, r);
}

fn exponential(x: f32) -> f32 {
  let c = clamp(x, -104.0, 89.0);
  let n = round(c * 1.442695041);
  let r = fma(n, 2.12194440e-4, opaque(fma(n, -0.693359375, c)));
  return select(scale_by(1.0 + small_expm1(r), i32(n)), x, is_nan(x));
}

fn exponential2(x: f32) -> f32 {
  let c = clamp(x, -151.0, 129.0);
  let n = round(c);
  return select(scale_by(1.0 + small_expm1((c - n) * 0.6931471806), i32(n)), x, is_nan(x));
}

fn exponential_minus_1(x: f32) -> f32 {
  return select(exponential(x) - 1.0, with_sign(abs(small_expm1(x)), x), abs(x) < 0.34);
}

fn hyperbolic_tangent(x: f32) -> f32 {
  let twice = 2.0 * min(abs(x), 10.0);
  let n = round(twice * 1.442695041);
  let power_of_2 = bitcast<f32>((i32(n) + 127) << 23u);
  let e = fma(power_of_2, small_expm1(fma(n, -0.6931471806, twice)), power_of_2 - 1.0);
  // Near 1, the distance from 1 is what is computed, so that the result is rounded only once.
  let near_1 = e > 2.0;
  let ratio = select(e, 2.0, near_1) / (e + 2.0);
  return select(with_sign(select(ratio, 1.0 - ratio, near_1), x), x, is_nan(x));
}

fn small_log1p(f: f32) -> f32 {
  let s = f / (2.0 + f);
  let z = s * s;
  return f - s * (f - z * (2.0 / 3.0 + z * (2.0 / 5.0 + z * (2.0 / 7.0 + z * (2.0 / 9.0)))));
}

fn log_parts(x: f32) -> vec2f {
  // k and m, where |x| = 2^k * m and m is between sqrt(1/2) and sqrt(2).
  let k = (i32(magnitude(x)) - 0x3f3504f3) >> 23u;
  return vec2f(f32(k), bitcast<f32>(i32(magnitude(x)) - (k << 23u)));
}

fn logarithm(x: f32) -> f32 {
  let parts = log_parts(x);
  var y = fma(parts.x, 0.693359375, fma(parts.x, -2.12194440e-4, small_log1p(parts.y - 1.0)));
  y = select(x, y, is_finite(x));
  y = select(y, from_bits(0x7fc00000u), bitcast<i32>(x) < 0);
  return select(y, from_bits(0xff800000u), magnitude(x) < 0x00800000u);
}

fn logarithm_1_plus(x: f32) -> f32 {
  return select(logarithm(1.0 + x), with_sign(abs(small_log1p(x)), x), (x > -0.29) & (x < 0.41));
}

fn head(x: f32) -> f32 {
  // The first 12 bits, so that the product of two heads is exact.
  return bitcast<f32>(bitcast<u32>(x) & 0xfffff000u);
}

fn precise_log2(x: f32) -> vec2f {
  // A head and a rest, which hold 29 bits together. log(m) is 2 atanh(s), for s = (m - 1) / (m + 1).
  let k = log_parts(x).x;
  let m = log_parts(x).y;
  let above = opaque(m - 1.0);
  let below = m + 1.0;
  let s = head(above / below);
  let s_rest = opaque(opaque(above - s * head(below)) - s * opaque(m - opaque(head(below) - 1.0))) / below;
  let whole = opaque(s + s_rest);
  let z = whole * whole;
  let series = whole * z * (1.0 / 3.0 + z * (1.0 / 5.0 + z * (1.0 / 7.0 + z * (1.0 / 9.0 + z * (1.0 / 11.0)))));
  let large = opaque(s * 2.884765625);
  let small = opaque(s * 6.244567779e-4 + (s_rest + series) * 2.885390082);
  let first = head(k + large + small);
  return vec2f(first, opaque(opaque(k - first) + large) + small);
}

fn power(x: f32, y: f32) -> f32 {
  let whole = floor(y) == y;
  let odd = whole & (floor(0.5 * y) != 0.5 * y);
  if (magnitude(y) == 0u || bitcast<u32>(x) == 0x3f800000u) { return 1.0; }
  if (either_nan(x, y) || (x < 0.0 && is_finite(x) && !whole)) { return from_bits(0x7fc00000u); }
  var size = 1.0;
  if (magnitude(x) < 0x00800000u || !is_finite(x) || !is_finite(y)) {
    size = select(select(0.0, from_bits(0x7f800000u), (abs(x) > 1.0) == (y > 0.0)), 1.0, abs(x) == 1.0);
  } else if (whole && y > 0.0 && y < 32.0 && y * f32(23u - countTrailingZeros(magnitude(x) | 0x800000u)) < 48.0) {
    // Multiplying keeps integer powers of short numbers exact.
    for (var bit = 0u; bit < 5u; bit++) {
      size *= size * select(1.0, abs(x), (u32(y) & (16u >> bit)) != 0u);
    }
  } else {
    let parts = precise_log2(x);
    let bounded = clamp(y, -1e12, 1e12);
    let large = opaque(head(bounded) * parts.x);
    let small = opaque(opaque(bounded - head(bounded)) * parts.x + bounded * parts.y);
    let n = round(clamp(large + small, -152.0, 129.0));
    size = scale_by(1.0 + small_expm1(clamp((opaque(large - n) + small) * 0.6931471806, -0.4, 0.4)), i32(n));
  }
  return select(size, with_sign(size, x), odd);
}

fn quarter_turns(x: f32) -> vec2f {
  // The nearest multiple of pi/2 to |x|, modulo 4, and what is left.
  let size = abs(x);
  if (size < 256.0) {
    let n = round(size * 0.6366197724);
    let coarse = opaque(fma(n, -1.5703125, size));
    return vec2f(n, fma(n, -7.549789955e-8, opaque(fma(n, -4.837512969970703125e-4, coarse))));
  }
  // Payne and Hanek: multiply the mantissa by just those 64 bits of 2/pi that reach the last two integer places.
  var two_over_pi = array(0u, 0u, 0xa2f9836eu, 0x4e441529u, 0xfc2757d1u, 0xf534ddc0u, 0xdb629599u, 0x3c439041u);
  let start = (magnitude(x) >> 23u) - 88u;
  let word = start >> 5u;
  let bit = start & 31u;
  let upper = (two_over_pi[word] << bit) | ((two_over_pi[word + 1u] >> 1u) >> (31u - bit));
  let lower = (two_over_pi[word + 1u] << bit) | ((two_over_pi[word + 2u] >> 1u) >> (31u - bit));
  let m = (magnitude(x) & 0x7fffffu) | 0x800000u;
  let middle = (m >> 16u) * (lower & 0xffffu) + (((m & 0xffffu) * (lower & 0xffffu)) >> 16u);
  let crossed = (m & 0xffffu) * (lower >> 16u) + (middle & 0xffffu);
  let turns = m * upper + (m >> 16u) * (lower >> 16u) + (middle >> 16u) + (crossed >> 16u);
  let n = (turns + 0x20000000u) >> 30u;
  return vec2f(f32(n), (f32(i32(turns - (n << 30u))) + f32(m * lower) * 0x1p-32f) * (1.5707963268 * 0x1p-30f));
}

fn shifted_sine(x: f32, quarters: u32) -> f32 {
  let reduced = quarter_turns(x);
  let n = u32(reduced.x) + quarters;
  let r = reduced.y;
  let z = r * r;
  let odd = fma(r * z, -1.0 / 6.0 + z * (1.0 / 120.0 + z * (-1.0 / 5040.0 + z * (1.0 / 362880.0))), r);
  let even = fma(z, -0.5 + z * (1.0 / 24.0 + z * (-1.0 / 720.0 + z * (1.0 / 40320.0 - z * (1.0 / 3628800.0)))), 1.0);
  let y = select(odd, even, (n & 1u) != 0u);
  return select(from_bits(0x7fc00000u), select(y, -y, (n & 2u) != 0u), is_finite(x));
}

fn sine(x: f32) -> f32 {
  return with_sign(shifted_sine(x, 0u), x);
}

fn cosine(x: f32) -> f32 {
  return shifted_sine(x, 1u);
}

fn angle(y: f32, x: f32) -> f32 {
  let steep = magnitude(y) > magnitude(x);
  var t = divide(select(abs(y), abs(x), steep), select(abs(x), abs(y), steep));
  t = select(t, select(1.0, 0.0, magnitude(x) == 0u), magnitude(x) == magnitude(y));
  let past_eighth = t > 0.41421356;
  t = select(t, (t - 1.0) / (t + 1.0), past_eighth);
  let z = t * t;
  let tail = 1.0 / 9.0 + z * (-1.0 / 11.0 + z * (1.0 / 13.0 + z * (-1.0 / 15.0 + z * (1.0 / 17.0))));
  var a = fma(t * z, -1.0 / 3.0 + z * (1.0 / 5.0 + z * (-1.0 / 7.0 + z * tail)), t);
  a += select(0.0, 0.7853981634, past_eighth);
  a = select(a, 1.5707963268 - a, steep);
  a = select(a, 3.1415926536 - a, bitcast<i32>(x) < 0);
  return select(with_sign(a, y), from_bits(0x7fc00000u), either_nan(x, y));
}

fn remainder(x: f32, y: f32) -> f32 {
  if (!is_finite(x) || is_nan(y) || magnitude(y) < 0x00800000u) { return from_bits(0x7fc00000u); }
  if (magnitude(x) < magnitude(y)) { return x; }
  // Long division of the mantissas is exact.
  let divisor = (magnitude(y) & 0x7fffffu) | 0x800000u;
  var rest = ((magnitude(x) & 0x7fffffu) | 0x800000u) % divisor;
  let places = (magnitude(x) >> 23u) - (magnitude(y) >> 23u);
  for (var done = 0u; done < places; done += 8u) {
    rest = (rest << min(places - done, 8u)) % divisor;
  }
  return with_sign(scale_by(f32(rest), i32(magnitude(y) >> 23u) - 150), x);
}

fn divide_i32(a: i32, b: i32) -> i32 {
  return select(a / b, -1, b == 0);
}

fn divide_u32(a: u32, b: u32) -> u32 {
  return select(a / b, 0xffffffffu, b == 0u);
}

fn remainder_i32(a: i32, b: i32) -> i32 {
  return a - a / b * b;
}

fn remainder_u32(a: u32, b: u32) -> u32 {
  return a - a / b * b;
}

fn shift_left(x: u32, places: u32) -> u32 {
  return select(0u, x << places, places < 32u);
}

fn shift_right(x: u32, places: u32) -> u32 {
  return select(0u, x >> places, places < 32u);
}

fn saturate_i32(x: f32) -> i32 {
  return select(select(i32(clamp(x, -2147483648.0, 2147483520.0)), 2147483647, x >= 2147483648.0), 0, is_nan(x));
}

fn saturate_u32(x: f32) -> u32 {
  return select(select(u32(clamp(x, 0.0, 4294967040.0)), 0xffffffffu, x >= 4294967296.0), 0u, is_nan(x));
}

fn bfloat16_bits(x: f32) -> u32 {
  let bits = bitcast<u32>(x);
  return select((bits + 0x7fffu + ((bits >> 16u) & 1u)) >> 16u, 0x7fc0u, is_nan(x));
}

fn bfloat16_value(bits: u32) -> f32 {
  return bitcast<f32>(bits << 16u);
}

fn float16_bits(x: f32) -> u32 {
  // pack2x16float may round either way, and is undefined past the largest float16.
  let size = magnitude(x);
  let normal = min((size - 0x38000000u + 0xfffu + ((size >> 13u) & 1u)) >> 13u, 0x7c00u);
  let bits = select(normal, u32(round(min(abs(x), 1.0) * 0x1p24f)), size < 0x38800000u);
  return select(bits, 0x7e00u, is_nan(x)) | ((bitcast<u32>(x) >> 16u) & 0x8000u);
}

fn float16_value(bits: u32) -> f32 {
  let size = bits & 0x7fffu;
  let normal = (size << 13u) + select(0x38000000u, 0x70000000u, size >= 0x7c00u);
  return bitcast<f32>(select(normal, bitcast<u32>(f32(size) * 0x1p-24f), size < 0x400u) | ((bits & 0x8000u) << 16u));
}

fn mix_words(words: vec2u, places: u32) -> vec2u {
  let total = words.x + words.y;
  return vec2u(total, ((words.y << places) | (words.y >> (32u - places))) ^ total);
}

fn four_rounds(words: vec2u, places: vec4u) -> vec2u {
  return mix_words(mix_words(mix_words(mix_words(words, places.x), places.y), places.z), places.w);
}

fn threefry(key0: u32, key1: u32, count0: u32, count1: u32) -> vec2u {
  let key2 = key0 ^ key1 ^ 0x1bd11bdau;
  let odd = vec4u(13u, 15u, 26u, 6u);
  let even = vec4u(17u, 29u, 16u, 24u);
  var words = vec2u(count0 + key0, count1 + key1);
  words = four_rounds(words, odd) + vec2u(key1, key2 + 1u);
  words = four_rounds(words, even) + vec2u(key2, key0 + 2u);
  words = four_rounds(words, odd) + vec2u(key0, key1 + 3u);
  words = four_rounds(words, even) + vec2u(key1, key2 + 4u);
  return four_rounds(words, odd) + vec2u(key2, key0 + 5u);
}
