/* Made-up GPUs: found in a KFD topology folder as the SDK finds real ones, with counters
 * that are simple functions of the work that the test has launched. */
#pragma once
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "abi.h"

enum { MAX_NODES = 16, SHADER_ENGINES = 4 };

typedef struct { agent agent; char name[16]; unsigned xccs; } node;

/* Returns the number of nodes, CPUs included. */
static inline size_t read_topology(node *nodes) {
    const char *folder = getenv("STAND_IN_TOPOLOGY");
    size_t n = 0;
    for (int gpus = 0; n < MAX_NODES; n++) {
        char path[4096], key[64];
        snprintf(path, sizeof path, "%s/%zu/properties",
                 folder ? folder : "/sys/class/kfd/kfd/topology/nodes", n);
        FILE *file = fopen(path, "r");
        if (!file) break;
        agent *a = &nodes[n].agent;
        *a = (agent){.size = sizeof *a, .id = {7000 + n}, .type = AGENT_CPU, .name = nodes[n].name,
                     .node_id = n, .logical_node_id = n};
        for (unsigned long long value; fscanf(file, "%63s %llu", key, &value) == 2;) {
            if (!strcmp(key, "simd_count") && value) a->type = AGENT_GPU;
            if (!strcmp(key, "gfx_target_version")) a->gfx_target_version = value;
            if (!strcmp(key, "location_id")) a->location_id = value;
            if (!strcmp(key, "domain")) a->domain = value;
            if (!strcmp(key, "drm_render_minor")) a->drm_render_minor = value;
            if (!strcmp(key, "num_xcc")) nodes[n].xccs = value;
        }
        fclose(file);
        if (a->type == AGENT_GPU) a->logical_node_type_id = gpus++;
        unsigned gfx = a->gfx_target_version;
        snprintf(nodes[n].name, sizeof nodes[n].name, "gfx%u%u%x", gfx / 10000 % 100,
                 gfx / 100 % 100, gfx % 100);
    }
    return n;
}

enum counter {
    SQ_WAVES = 1, SQ_INSTS_VALU, SQ_INSTS_SALU, SQ_INSTS_SMEM, TCC_HIT, TCC_MISS, TCC_RDREQ,
    TCC_WRREQ, TCC_REQ, TCP_READ, GRBM_COUNT, SIMD_COUNT, CU_NUM, TCC_HIT_SUM, TCC_HIT_MAX,
    FETCH_SIZE, WRITE_SIZE, L2_HIT, WAVEFRONTS, VALU_INSTS, LEVEL_WAVES, OCCUPANCY, ACTIVE_OCCUPANCY,
    READS_32B, READS_64B, READS_128B,
    FAULTY_FETCH_SIZE, BUBBLE, COUNTER_END,
};
#define NEEDS(counter) (1u << (counter))

static const struct { const char *name, *block, *expression; unsigned needs; } counters[] = {
    [SQ_WAVES] = {"SQ_WAVES", "SQ", ""},
    [SQ_INSTS_VALU] = {"SQ_INSTS_VALU", "SQ", ""},
    [SQ_INSTS_SALU] = {"SQ_INSTS_SALU", "SQ", ""},
    [SQ_INSTS_SMEM] = {"SQ_INSTS_SMEM", "SQ", ""},
    [TCC_HIT] = {"TCC_HIT", "TCC", ""},
    [TCC_MISS] = {"TCC_MISS", "TCC", ""},
    [TCC_RDREQ] = {"TCC_EA_RDREQ", "TCC", ""},
    [TCC_WRREQ] = {"TCC_EA_WRREQ", "TCC", ""},
    [TCC_REQ] = {"TCC_REQ", "TCC", ""},
    [TCP_READ] = {"TCP_TOTAL_READ", "TCP", ""},
    [GRBM_COUNT] = {"GRBM_COUNT", "GRBM", ""},
    [SIMD_COUNT] = {"simd_count", "", ""},
    [CU_NUM] = {"CU_NUM", "", "simd_count/4"},
    [TCC_HIT_SUM] = {"TCC_HIT_sum", "", "reduce(TCC_HIT,sum)", NEEDS(TCC_HIT)},
    [TCC_HIT_MAX] = {"TCC_HIT_max", "", "reduce(TCC_HIT,max)", NEEDS(TCC_HIT)},
    [FETCH_SIZE] = {"FETCH_SIZE", "", "(reduce(TCC_EA_RDREQ,sum)*64)/1024", NEEDS(TCC_RDREQ)},
    [WRITE_SIZE] = {"WRITE_SIZE", "", "(reduce(TCC_EA_WRREQ,sum)*64)/1024", NEEDS(TCC_WRREQ)},
    [L2_HIT] = {"L2CacheHit", "", "100*TCC_HIT_sum/(TCC_HIT_sum+reduce(TCC_MISS,sum))",
                NEEDS(TCC_HIT) | NEEDS(TCC_MISS)},
    [WAVEFRONTS] = {"Wavefronts", "", "reduce(SQ_WAVES,sum)", NEEDS(SQ_WAVES)},
    [VALU_INSTS] = {"VALUInsts", "", "reduce(SQ_INSTS_VALU,sum)/reduce(SQ_WAVES,sum)",
                    NEEDS(SQ_INSTS_VALU) | NEEDS(SQ_WAVES)},
    [LEVEL_WAVES] = {"SQ_LEVEL_WAVES", "SQ", ""},
    [OCCUPANCY] = {"MeanOccupancyPerCU", "", "reduce(accumulate(SQ_LEVEL_WAVES, HIGH_RES),sum)/GRBM_COUNT",
                   NEEDS(LEVEL_WAVES) | NEEDS(GRBM_COUNT)},
    [ACTIVE_OCCUPANCY] = {"MeanOccupancyPerActiveCU", "",
                          "reduce(accumulate(SQ_LEVEL_WAVES, LOW_RES),sum)/GRBM_COUNT",
                          NEEDS(LEVEL_WAVES) | NEEDS(GRBM_COUNT)},
    [READS_32B] = {"TCC_EA0_RDREQ_32B", "TCC", ""},
    [READS_64B] = {"TCC_EA0_RDREQ_64B", "TCC", ""},
    [READS_128B] = {"TCC_EA0_RDREQ_128B", "TCC", ""},
    [BUBBLE] = {"TCC_BUBBLE", "TCC", ""},
    [FAULTY_FETCH_SIZE] = {"FETCH_SIZE", "", "(reduce(TCC_BUBBLE,sum)+reduce(TCC_EA_RDREQ,sum))/16",
                           NEEDS(BUBBLE) | NEEDS(TCC_RDREQ)},
};
enum { SLOTS_PER_BLOCK = 4 };

/* As in the SDK, gfx942 lacks the classic names, gfx12 lacks WRITE_SIZE, gfx8 has nothing,
 * and gfx950's FETCH_SIZE falls short. */
static inline int supports(const node *gpu, enum counter counter) {
    unsigned gfx = gpu->agent.gfx_target_version;
    if (counter < SQ_WAVES || counter >= COUNTER_END || gfx < 90000) return 0;
    if (counter >= READS_32B) return gfx == 90500;
    if (counter >= LEVEL_WAVES) return gfx == 90010;
    if (counter == FETCH_SIZE) return gfx != 90500;
    if (counter == WAVEFRONTS || counter == VALU_INSTS) return gfx != 90402 && gfx < 120000;
    return counter != WRITE_SIZE || gfx < 120000;
}

/* Instances of a counter along XCC, shader engine and instance; 0 where it lacks that axis. */
static inline void shape(const node *gpu, enum counter counter, size_t sizes[3]) {
    const char *block = counters[counter].block;
    sizes[0] = *block ? gpu->xccs : 0;
    sizes[1] = !strcmp(block, "SQ") || !strcmp(block, "TCP") ? SHADER_ENGINES : 0;
    sizes[2] = !strcmp(block, "TCC") ? 16 : !strcmp(block, "TCP") ? 40 : 1;
}

/* The value of one of `records` records. In each XCC, L2 instance i has i + 1 hits per wave. */
static inline double value(const node *gpu, enum counter counter, work done, size_t instance,
                           size_t records) {
    double hits = done.waves * 136 * gpu->xccs;
    switch (counter) {
    case SQ_WAVES: case WAVEFRONTS: return done.waves / records;
    case SQ_INSTS_VALU: return done.valu / records;
    case SQ_INSTS_SALU: return done.waves * 20 / records;
    case SQ_INSTS_SMEM: return done.waves * 2.5 / records;
    case TCC_HIT: return done.waves * (instance + 1);
    case TCC_MISS: case TCC_RDREQ: return done.read_bytes / 64 / records;
    case TCC_WRREQ: return done.written_bytes / 64 / records;
    case TCC_REQ: case TCP_READ: return done.waves;
    case GRBM_COUNT: return 1000 + done.waves;
    case SIMD_COUNT: return 416;
    case CU_NUM: return 104;
    case TCC_HIT_SUM: return hits;
    case TCC_HIT_MAX: return done.waves * 16;
    case FETCH_SIZE: return done.read_bytes / 1024;
    case READS_32B: return done.read_bytes / 4 / 32 / records;
    case READS_64B: return done.read_bytes / 4 / 64 / records;
    case READS_128B: return done.read_bytes / 2 / 128 / records;
    case LEVEL_WAVES: case OCCUPANCY: case ACTIVE_OCCUPANCY: return 8;
    case BUBBLE: return 0;
    case FAULTY_FETCH_SIZE: return done.read_bytes * 0.75 / 1024;
    case WRITE_SIZE: return done.written_bytes / 1024;
    case L2_HIT: return 100 * hits / (hits + done.read_bytes / 64);
    case VALU_INSTS: return done.valu / done.waves;
    default: abort();
    }
}
