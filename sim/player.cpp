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

enum { PATTERN = 1021, LAST = 1, ENDS = 2, DRAIN = 4, RESET = 8, STALL = 16, WRITE = 32, READ = 64 };

// Verilator keeps every signal as little-endian words, whatever its width.
template <typename T>
static void put_hex(FILE* trace, const T& signal) {
    const unsigned char* bytes = reinterpret_cast<const unsigned char*>(&signal);
    fputc(' ', trace);
    for (size_t i = 2 * sizeof signal; i--;) fputc("0123456789abcdef"[bytes[i / 2] >> i % 2 * 4 & 15], trace);
}

static uint32_t number(const unsigned char* bytes) {
    uint32_t value;
    memcpy(&value, bytes, sizeof value);
    return value;
}

int main() {
    std::ifstream file("script.bin", std::ios::binary);
    const std::vector<unsigned char> script(std::istreambuf_iterator<char>(file), {});
    struct { uint32_t beat_bytes, patience, quiet, word_bytes, word_count, learns; } header;
    memcpy(&header, script.data(), sizeof header);
    const unsigned char *pattern = &script[sizeof header], *words = pattern + PATTERN;
    const long size = 2 + header.beat_bytes + (header.word_bytes ? 4 : 0), word_size = 4 + header.word_bytes;
    const unsigned char* rows = words + header.word_count * word_size;
    const long count = (script.data() + script.size() - rows) / size;

    // Verilator has no X. Whatever would be X is random instead, and so shows as a mismatch.
    VerilatedContext context;
    context.randReset(2);
    context.randSeed(1);
    context.traceEverOn(VM_TRACE);
    Vplayer core(&context);
    memset(&core.s_axis_tdata, 0, sizeof core.s_axis_tdata);
    memset(&core.mem_wdata, 0, sizeof core.mem_wdata);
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
    long row = 0, idled = 0, owed = 0, waited = 0, cycle = 0, word = 0, row_words = 0;
    while ((row < count || owed > 0 || waited < header.quiet) && waited <= header.patience && owed >= 0) {
        const int idle = row < count ? rows[row * size] : 0, flags = row < count ? rows[row * size + 1] : 0;
        const int ready = flags & STALL ? pattern[cycle % PATTERN] : 1;
        const bool due = row < count && idled >= idle && !(flags & DRAIN && owed > 0);
        const bool reset = due && flags & RESET, porting = due && flags & (WRITE | READ);
        const bool valid = due && !reset && !porting;
        const unsigned char* shown = rows + (valid ? row : (row * 7 + 3) % count) * size;
        core.rst = reset;
        core.s_axis_tvalid = valid;
        core.s_axis_tlast = shown[1] & LAST;
        memcpy(&core.s_axis_tdata, shown + 2, header.beat_bytes);
        core.m_axis_tready = ready;
        core.mem_valid = porting;
        core.mem_read = (flags & READ) != 0;
        core.s_axis_tuser = valid && header.learns ? number(shown + size - 4) : 1;
        if (word < header.word_count) {
            core.mem_address = number(words + word * word_size);
            memcpy(&core.mem_wdata, words + word * word_size + 4, header.word_bytes);
        }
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
            if (header.learns && core.mem_rvalid) {
                fprintf(trace, "W %ld", cycle);
                put_hex(trace, core.mem_rdata);
                fputc('\n', trace);
            }
            if (porting && core.mem_ready) {
                word++, waited = 0;
                if (++row_words == number(rows + (row + 1) * size - 4)) row++, row_words = idled = 0;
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
