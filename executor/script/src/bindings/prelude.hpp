#include <chrono>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

// Lets the host call a function: FRAMEBEAT_EXPORT("update") void update(float dt) { ... }
#define FRAMEBEAT_EXPORT(name) __attribute__((export_name(name)))
#define FRAMEBEAT_IMPORT(from, name) __attribute__((import_module(from), import_name(name)))

namespace framebeat {

using Duration = std::chrono::nanoseconds;

namespace detail {

using Entry = void (*)();

FRAMEBEAT_IMPORT("framebeat", "next_frame") std::int64_t next_frame();
FRAMEBEAT_IMPORT("framebeat", "wait") void wait(std::int64_t);
FRAMEBEAT_IMPORT("framebeat", "timer_after") std::uint64_t after(std::int64_t, Entry, std::uint64_t);
FRAMEBEAT_IMPORT("framebeat", "timer_every") std::uint64_t every(std::int64_t, Entry, std::uint64_t);
FRAMEBEAT_IMPORT("framebeat", "timer_cancel") bool cancel(std::uint64_t);
FRAMEBEAT_IMPORT("framebeat", "timer_captures") std::uint32_t captures(std::uint64_t);
FRAMEBEAT_IMPORT("framebeat", "read_argument") std::uint32_t read(std::uint64_t, std::uint64_t);

inline std::uint64_t view(const void* data, std::size_t count) {
    return std::uint64_t{count} << 32 | reinterpret_cast<std::uintptr_t>(data);
}

template <class F> void run() {
    static_assert(sizeof(F) <= 64, "a timer captures at most 64 bytes");
    static_assert(std::is_trivially_copyable_v<F>, "a timer captures only plain values");
    alignas(F) std::byte bytes[sizeof(F)];
    captures(view(bytes, sizeof(F)));
    (*reinterpret_cast<const F*>(bytes))();
}

FRAMEBEAT_EXPORT("framebeat_timer") inline void dispatch(Entry entry) { entry(); }

}

// A parameter of an export, for which the host passes bytes. They stay with the host, and can be
// read only until the export returns.
struct Bytes {
    std::uint64_t handle;

    std::size_t size() const { return handle >> 32; }

    // Copies as many as fit, and returns how many that was.
    std::size_t copy_to(std::span<std::uint8_t> buffer) const {
        return detail::read(handle, detail::view(buffer.data(), buffer.size()));
    }

    std::vector<std::uint8_t> to_vector() const {
        std::vector<std::uint8_t> bytes(size());
        copy_to(bytes);
        return bytes;
    }
};

// As `Bytes`, where the host passes a string. It is UTF-8.
struct Text {
    std::uint64_t handle;

    Bytes bytes() const { return {handle}; }

    std::string to_string() const {
        std::string text(bytes().size(), '\0');
        detail::read(handle, detail::view(text.data(), text.size()));
        return text;
    }
};

// Waits for the next frame, and returns the game time that it covers. Only in a script.
inline Duration next_frame() { return Duration{detail::next_frame()}; }

// Waits for game time. Only in a script.
inline void wait(Duration duration) { detail::wait(duration.count()); }

struct Timer {
    std::uint64_t id = 0;

    // Returns whether it was pending.
    bool cancel() const { return detail::cancel(id); }
};

// Calls a copy of `action` once. A timer that a plain call sets may run in another thread's
// instance, so it must capture no pointer to anything made after initialisation.
template <class F> Timer after(Duration delay, F action) {
    return {detail::after(delay.count(), detail::run<F>, detail::view(&action, sizeof(F)))};
}

// As `after`, but once in each period, until it is cancelled.
template <class F> Timer every(Duration period, F action) {
    return {detail::every(period.count(), detail::run<F>, detail::view(&action, sizeof(F)))};
}

}
