// player.py for Verilator, with no Python in the clock loop. That file describes script and trace.
#include <cstdio>
#include <cstring>
#include <fstream>
#include <iterator>
#include <vector>

#include "Vplayer.h"
#if VM_TRACE
#include "verilated_vcd_c.h"
#endif

enum { PATTERN = 1021, LAST = 1, ENDS = 2, DRAIN = 4, RESET = 8, STALL = 16 };

// Verilator keeps every signal as little-endian words, whatever its width.
template <typename T>
static void put_hex(FILE* trace, const T& signal) {
    const unsigned char* bytes = reinterpret_cast<const unsigned char*>(&signal);
    fputc(' ', trace);
    for (size_t i = 2 * sizeof signal; i--;) fputc("0123456789abcdef"[bytes[i / 2] >> i % 2 * 4 & 15], trace);
}

int main() {
    std::ifstream file("script.bin", std::ios::binary);
    const std::vector<unsigned char> script(std::istreambuf_iterator<char>(file), {});
    struct { uint32_t beat_bytes, patience, quiet; } header;
    memcpy(&header, script.data(), sizeof header);
    const unsigned char *pattern = &script[sizeof header], *rows = pattern + PATTERN;
    const long size = 2 + header.beat_bytes, count = (script.size() - sizeof header - PATTERN) / size;

    // Verilator has no X. Whatever would be X is random instead, and so shows as a mismatch.
    VerilatedContext context;
    context.randReset(2);
    context.randSeed(1);
    context.traceEverOn(VM_TRACE);
    Vplayer core(&context);
    memset(&core.s_axis_tdata, 0, sizeof core.s_axis_tdata);
#if VM_TRACE
    VerilatedVcdC waves;
    core.trace(&waves, 99);
    waves.open("waves.vcd");
#endif
    const auto set_clock = [&](int level) {
        core.clk = level;
        core.eval();
#if VM_TRACE
        waves.dump(context.time());
        context.timeInc(5);
#endif
    };

    FILE* trace = fopen("trace.txt", "w");
    long row = 0, idled = 0, owed = 0, waited = 0, cycle = 0;
    while ((row < count || owed > 0 || waited < header.quiet) && waited <= header.patience && owed >= 0) {
        const int idle = row < count ? rows[row * size] : 0, flags = row < count ? rows[row * size + 1] : 0;
        const int ready = flags & STALL ? pattern[cycle % PATTERN] : 1;
        const bool due = row < count && idled >= idle && !(flags & DRAIN && owed > 0);
        const bool reset = due && flags & RESET, valid = due && !reset;
        const unsigned char* shown = rows + (valid ? row : (row * 7 + 3) % count) * size;
        core.rst = reset;
        core.s_axis_tvalid = valid;
        core.s_axis_tlast = shown[1] & LAST;
        memcpy(&core.s_axis_tdata, shown + 2, header.beat_bytes);
        core.m_axis_tready = ready;
        set_clock(0);
        set_clock(1);  // ends the cycle before, and hands these inputs to the core

        idled++, waited++;
        if (reset) {
            fprintf(trace, "R %ld\n", cycle);
            row++, idled = owed = waited = 0;
        } else if (row > 0) {
            if (core.m_axis_tvalid) {
                fprintf(trace, "A %ld %d %d", cycle, ready, core.m_axis_tlast);
                put_hex(trace, core.m_axis_tdata);
                put_hex(trace, core.m_axis_tuser);
                put_hex(trace, core.scores);
                fputc('\n', trace);
                if (ready) owed--, waited = 0;
            }
            if (core.s_axis_tready && valid) {
                row++, idled = waited = 0;
                if (flags & ENDS) fprintf(trace, "S %ld\n", cycle), owed++;
            }
        }
        cycle++;
    }
    fprintf(trace, "%c %ld\n", waited > header.patience ? 'T' : 'E', cycle);
    core.final();
    return fclose(trace);
}
