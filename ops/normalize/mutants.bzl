"""The mutants that no case can catch, each with the reason. See docs/mutants.md."""

visibility("private")

EQUIVALENT = {
    "kernel.c: const bool past_caches = streams && ow_can_stream_to(to + at);": "which caches a store goes through changes no value",
    "kernel.cu: ow::map_runs<C, C == 2 ? 16 : 4>(passes, x, out, function);": "how many pixels a thread takes changes no value",
    "kernel.cu: static constexpr int BLOCKS = 3;": "occupancy changes no value",
}
