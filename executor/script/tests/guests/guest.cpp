#include <array>
#include <cstdio>
#include <map>
#include <memory>
#include <numeric>
#include <string>
#include <vector>

#include "game.hpp"

using namespace std::chrono_literals;

// Built on the heap once, at load. Every instance starts with a copy.
static const std::vector<std::string> names{"coal", "diamond from the very deepest caves", "iron"};
static const auto ores = [] {
    std::map<std::string, int> ores{{names[0], 3}, {names[1], 9}, {names[2], 5}};
    game::say(std::to_string(ores.size()) + " ores");
    return ores;
}();

FRAMEBEAT_EXPORT("hardness") int hardness(unsigned ore) { return ores.at(names.at(ore)); }

FRAMEBEAT_EXPORT("views") double views() {
    std::vector<float> from{1, 2, 3};
    std::array<double, 4> to{};
    game::move();
    if (game::scale(from, -2, to) != 3 || !game::delete_(UINT64_MAX, true, 200)) return 0;
    return std::accumulate(to.begin(), to.end(), 0.0);
}

FRAMEBEAT_EXPORT("hoard") void hoard() {
    static std::vector<std::unique_ptr<char[]>> kept;
    for (;;) kept.emplace_back(new char[1 << 20]);
}

FRAMEBEAT_EXPORT("light_fuse") void light_fuse(int x, double power) {
    framebeat::after(10ms, [] { game::say("a dud"); }).cancel();
    framebeat::after(30ms, [x, power] {
        game::say("boom " + std::to_string(x) + " " + std::to_string(int(power * 10)));
    });
}

FRAMEBEAT_EXPORT("story") unsigned story() {
    game::say("a frame of " + std::to_string(framebeat::next_frame() / 1ms) + " ms");
    unsigned beats = 0;
    auto heart = framebeat::every(20ms, [&beats] { ++beats; });
    framebeat::wait(100ms);
    heart.cancel();
    framebeat::wait(100ms);
    return beats;
}

FRAMEBEAT_EXPORT("print") void print(int number) { std::printf("printed %d\n", number); }

FRAMEBEAT_EXPORT("can_open_a_file") bool can_open_a_file() {
    return std::fopen("Cargo.toml", "r") != nullptr;
}

FRAMEBEAT_EXPORT("greet") void greet(framebeat::Text name) {
    game::say("hello, " + name.to_string());
}

FRAMEBEAT_EXPORT("sum") unsigned sum(framebeat::Bytes bytes) {
    auto copy = bytes.to_vector();
    return std::accumulate(copy.begin(), copy.end(), 0u);
}
