"""What a kernel may come to. The library holds a program file to the same, but does not know the source."""

#: Values that are defined, once loops are unrolled and helpers inlined.
MOST_OPERATIONS = 50_000
#: Statements that the capture runs, and trips of the loops that it unrolls.
MOST_STEPS = 100_000
#: Of loops and branches that the kernel runs, and of helpers.
DEEPEST_NEST, DEEPEST_CALL = 16, 64
MOST_TILE_ELEMENTS = 1 << 20
MOST_ARGUMENTS = 100
MOST_KNOBS, MOST_COMBINATIONS = 16, 4096
#: Each is captured, compiled and solved by itself.
MOST_STRUCTURES = 256
MOST_TEXT_BYTES = 2 << 20
