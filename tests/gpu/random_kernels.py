"""Makes a CUDA program of random kernels, which prints a hash of each one's result under several shapes."""

import random

WIDTH, HEIGHT = 96, 48
BLOCKS = [(16, 8), (32, 8), (3, 8), (96, 8), (16, 1), (16, 24), (1, 48), (48, 2)]

PROGRAM = """
#include <cstdio>
#include <string_view>
using U = unsigned long long;
%(kernels)s
int main() {
  void (*kernels[])(U*, int, unsigned) = {%(names)s};
  const unsigned blocks[][2] = {%(blocks)s};
  static U results[%(width)d * %(height)d];
  U* out;
  cudaMalloc(&out, sizeof results);
  for (unsigned k = 0; k < sizeof kernels / sizeof *kernels; ++k) {
    for (auto [x, y] : blocks) {
      dim3 grid(%(width)d / x, %(height)d / y);
      if (k %% 4 == 3) grid = dim3(grid.y, grid.x);
      kernels[k]<<<grid, dim3(x, y)>>>(out, 2147483647 - 40, 5);
      if (cudaMemcpy(results, out, sizeof results, cudaMemcpyDeviceToHost)) return 1;
      std::printf("%%zx ", std::hash<std::string_view>()({(const char*)results, sizeof results}));
    }
    std::puts("");
  }
}
"""


def grid_axes(number: int) -> dict[str, str]:
    """Every fourth kernel pairs the block's x with the grid's y."""
    return {"x": "y", "y": "x"} if number % 4 == 3 else {"x": "x", "y": "y"}


def index(source: random.Random, pairs: dict[str, str]) -> str:
    axis = source.choice("xy")
    t, b, c, n = f"threadIdx.{axis}", f"blockDim.{axis}", f"blockIdx.{pairs[axis]}", f"gridDim.{pairs[axis]}"
    sound = [
        f"({c} * {b} + {t})",
        f"((U){c} * {b} + {t})",
        f"((U)({c} * {b}) + {t})",
        f"((long long)(int)({c} * {b}) + (int){t})",
        f"(__mul24({c}, {b}) + {t})",
        f"({n} * {b})",
        f"(small * {n} * {b} + {c} * {b} + {t})",
        f"({c} * {b} * small + {t} * small)",
        f"(4 * {c} * {b} + 4 * {t} + 1)",
        f"(({n} - {c}) * {b} - {t} - 1)",
    ]
    unsound = [
        t,
        b,
        c,
        n,
        f"({c} * 16 + {t})",
        f"({t} * {n} + {c})",
        f"(2 * {c} * {b} + {t})",
        f"((long long)(int)({c} * {b} + large) + {t})",
        f"((unsigned char)({c} * {b} * 3) + 3 * {t})",
        f"(({c} * {b}) / 2 + {t} / 2)",
        f"(({c} * {b}) | {t})",
        f"(min({c} * {b}, 40u) + {t})",
    ]
    return source.choice(unsound if source.random() < 0.1 else sound)


def expression(source: random.Random, pairs: dict[str, str], depth: int) -> str:
    if depth == 0:
        return source.choice([index(source, pairs), index(source, pairs), "v", "small"])
    a, b = (expression(source, pairs, depth - 1) for _ in range(2))
    return source.choice([f"({a} {mark} {b})" for mark in "+-*^"] + [f"({a} % 3 ? {b} : 7)", f"({a} >> 1)"])


def kernel(source: random.Random, number: int) -> str:
    pairs = grid_axes(number)
    a, b, c = (expression(source, pairs, source.randint(0, 2)) for _ in range(3))
    body = source.choice(
        [
            f"v += {a};",
            f"if ({a} % 2) v += {b}; else v ^= {c};",
            f"for (unsigned i = {a} % 5; i < small + 3; ++i) v = v * 3 + {b};",
            f"unsigned p = blockIdx.{pairs['x']} * blockDim.x;"
            f"for (unsigned i = 0; i < small; ++i) {{ v = v * 3 + (p + threadIdx.x); p += {a}; }}",
        ]
    )
    x, y = (f"(blockIdx.{pairs[axis]} * blockDim.{axis} + threadIdx.{axis})" for axis in "xy")
    head = f'extern "C" __global__ void k{number}(U* out, int large, unsigned small)'
    return f"{head} {{ U v = 1; {body} out[{y} * {WIDTH} + {x}] = v; }}"


def program(count: int, seed: int) -> str:
    source = random.Random(seed)
    return PROGRAM % {
        "kernels": "\n".join(kernel(source, number) for number in range(count)),
        "names": ", ".join(f"k{number}" for number in range(count)),
        "blocks": ", ".join(f"{{{x}, {y}}}" for x, y in BLOCKS),
        "width": WIDTH,
        "height": HEIGHT,
    }
