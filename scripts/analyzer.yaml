Checks: -*,clang-analyzer-core.*,clang-analyzer-cplusplus.*,clang-analyzer-deadcode.*
WarningsAsErrors: '*'
# Inlined, the standard library uses up the analyzer's budget before it has seen much of a function.
ExtraArgs: [-Xclang, -analyzer-config, -Xclang, c++-stdlib-inlining=false]
