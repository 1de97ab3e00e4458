/* The constants of the cost model, as fitted on an H100. A name ends in its unit, and a share is a
 * plain factor. lab/fit refits them. */
#ifndef GEMMGEN_COST_TERMS_H
#define GEMMGEN_COST_TERMS_H

/* clang-format off */
#define GEMMGEN_COST_TERMS(TERM) \
  /* Loading an operand. A line is 128 bytes, and a run is what one request takes of a row. */ \
  TERM(dram_read_share, 0.92) /* of its bytes' time at DRAM's rate */ \
  TERM(dram_tma_run_bytes, 5.5) /* lost on each run by TMA */ \
  TERM(dram_thread_run_bytes, 13) /* lost on each run by threads */ \
  TERM(l2_request_ns, 0.78) /* of an SM's share of L2 */ \
  TERM(l2_split_sector_ns, 1.7) /* for a line whose sectors are split */ \
  TERM(tma_line_ns, 1.14) /* for each line that lands */ \
  TERM(tma_request_ns, 0.2) /* for each request */ \
  TERM(l2_outside_line_ns, 0.047) /* for a line past the edge */ \
  TERM(small_operand_bytes, 4e6) /* at which that is halved */ \
  TERM(lean_copy_line_ns, 1.4) /* aligned, in kernels that copy singly */ \
  TERM(aligned_copy_line_ns, 3.1) /* aligned, in the others */ \
  TERM(word_copy_line_ns, 5.5) /* rows aligned to words */ \
  TERM(shifted_copy_line_ns, 5) /* rows aligned to less */ \
  TERM(single_chunk_us, 0.5) /* the wait for each chunk, singly */ \
  TERM(four_chunks_us, 0.29) /* the wait for four chunks */ \
  TERM(shifting_us, 0.37) /* for 128 lines */ \
  /* A wave. */ \
  TERM(load_latency_us, 0.98) /* shared by the stages in flight */ \
  TERM(chain_share, 0.47) /* of a lone block's K tile */ \
  TERM(l2_exposed_share, 0.2) /* of L2's time that never hides */ \
  TERM(overlapped_write_share, 1.29) /* of an earlier wave's output's time */ \
  TERM(last_write_share, 1.59) /* of the last wave's output's time */ \
  /* Starting, and going from wave to wave. */ \
  TERM(tma_start_us, 1.2) /* for barriers and tensor maps */ \
  TERM(cluster_start_us, 0.7) /* for any cluster */ \
  TERM(first_wait_share, 0.57) /* of a K tile's wait */ \
  TERM(next_tile_us, 0.34) /* in a persistent block */ \
  TERM(finish_share, 0.14) /* of its finish_cycles */ \
  TERM(next_tma_block_us, 0.55) /* for a new block with TMA */ \
  TERM(next_block_us, 1.86) /* for one without */ \
  TERM(block_output_us, 2.8) /* for 10,000 outputs of a block */ \
  TERM(drift_us, 1.71) /* for each wave of blocks that drift apart */ \
  /* The epilogue, for each patch. */ \
  TERM(in_place_patch_cycles, 150) /* with steps in place */ \
  TERM(general_patch_cycles, 700) /* with other steps */ \
  TERM(step_cycles, 150) /* for each step */ \
  TERM(unaligned_patch_cycles, 1100) /* where TMA cannot store */ \
  /* Other launches, and adding up slices of K. A pass moves its bytes at DRAM's rate. */ \
  TERM(cluster_reduce_us, 1) /* for 10,000 outputs of an SM */ \
  TERM(reduce_launch_us, 1.35) /* to start */ \
  TERM(reduce_slice_us, 0.14) /* for each slice */ \
  TERM(partial_store_us, 0.67) /* for 10,000 outputs of an SM */ \
  TERM(reduce_passes, 1.21) /* over the partial sums */ \
  TERM(repack_launch_us, 3.5) /* to start */ \
  TERM(repack_rows_us, 2.19) /* for 10,000 rows */ \
  TERM(repack_passes, 1.87) /* over the operand */ \
  TERM(guard_launch_us, 6) /* to start both of its launches */ \
  TERM(guard_passes, 5) /* two reads in FP32, one write */ \
  TERM(edge_strip_launch_us, 2) /* to start */ \
  TERM(edge_strip_wave_us, 1) /* for each wave */ \
  TERM(edge_strip_k_per_us, 340) /* how fast a wave walks K */ \
  TERM(swap_skew_share, 0.251) \
  TERM(swap_math_ns, 0.633) \
  TERM(swap_read_ns, 0.523) \
  TERM(swap_write_ns, 0.158) \
  TERM(swap_landing_ns, 0.848) \
  TERM(swap_request_ns, 0.084) \
  TERM(swap_l2_ns, 1.95) \
  TERM(swap_dram_share, 1.05) \
  TERM(swap_write_share, 1.45) \
  TERM(swap_latency_us, 0.957) \
  TERM(swap_chain_us, 0.121) \
  TERM(swap_l2_exposed_share, 0.0468) \
  TERM(swap_power_ns, 0.0544) \
  TERM(swap_start_us, 1.8) \
  TERM(swap_cluster_us, 0.84) \
  TERM(swap_finish_us, 0.379) \
  TERM(swap_next_us, 0.0753) \
  TERM(swap_meet_us, 0.226) \
  TERM(swap_exchange_us, 1.12) \
  /* The generator works these into a descriptor's costs, in whole cycles. */ \
  TERM(wgmma_shared_finish_cycles, 500) /* to finish through shared memory */ \
  TERM(wgmma_shared_sums_per_cycle, 16) /* how fast that goes */ \
  TERM(wgmma_issue_cycles, 4) /* for each instruction */ \
  TERM(wgmma_loop_cycles, 60) /* for each K tile */ \
  TERM(wgmma_promote_wait_cycles, 100) /* for each 64 rows */ \
  TERM(wgmma_promote_chain_cycles, 700) /* for each K tile */ \
  TERM(wgmma_pingpong_finish_cycles, 200) /* what taking turns does not hide */ \
  TERM(wgmma_held_finish_cycles, 600) /* to round and hold a tile */ \
  TERM(wgmma_staged_finish_cycles, 300) /* to start a staged store */ \
  TERM(wgmma_staged_bytes_per_cycle, 80) /* into the buffers */ \
  TERM(wgmma_waiting_bytes_per_cycle, 6) /* where no buffer is free */ \
  TERM(decode_fmas_per_cycle, 80) /* of an SM */ \
  TERM(decode_fp8_products_per_cycle, 1000) /* of an SM */ \
  TERM(decode_products_per_cycle, 2000) /* of an SM, in 16 bits */ \
  TERM(decode_shared_bytes_per_cycle, 100) /* through shared memory */ \
  TERM(decode_loop_cycles, 545) /* for each K tile */ \
  TERM(decode_copy_cycles, 73) /* for each of a thread's copies */ \
  TERM(decode_fma_cycles, 3.5) /* for each FMA or load */ \
  TERM(decode_step_cycles, 87) /* for each 16 of K */ \
  TERM(decode_step_sum_cycles, 7) /* and for each sum in it */ \
  TERM(decode_finish_cycles, 600) /* to finish a tile */ \
  TERM(decode_finish_sum_cycles, 8) /* and for each of a thread's sums */ \
  TERM(decode_finish_slice_cycles, 40) /* and for each slice of warps */ \
  TERM(mma_barrier_cycles, 40) /* of the SM, for each K tile */ \
  TERM(mma_loop_cycles, 100) /* for each K tile */ \
  TERM(mma_copy_cycles, 8) /* for each of a thread's copies */ \
  TERM(mma_step_cycles, 4) /* for each instruction */ \
  TERM(mma_finish_cycles, 600) /* to finish a tile */ \
  TERM(mma_finish_sum_cycles, 60) /* and for each of a thread's sums */ \
  TERM(simt_direct_load_cycles, 60) /* the wait for unstaged operands */ \
  TERM(simt_strip_wait_cycles, 30) /* the wait for shared memory */ \
  TERM(simt_one_stage_cycles, 1500) /* for each K tile, with one stage */ \
  TERM(simt_loop_cycles, 100) /* for each K tile, with more */ \
  TERM(simt_converting_cycles, 600) /* for each K tile that is converted */ \
  TERM(simt_finish_sum_cycles, 40) /* for each of a thread's sums */ \
  TERM(simt_barrier_cycles, 30) /* that a lone block stalls */ \
  TERM(simt_one_stage_stall_cycles, 400) /* the same, with one stage */ \
  /* How busy L2 is, for `explain`. These are fitted to the counters, and predict no time. */ \
  TERM(link_read_share, 0.94) /* of bytes from DRAM, between L2's halves */ \
  TERM(link_reread_share, 0.34) /* of bytes that several clusters read */ \
  TERM(link_write_share, 1.16) /* of written bytes */ \
  TERM(reply_request_share, 0.57) /* of the requests' time */ \
  TERM(reply_byte_share, 0.67) /* of the bytes' time */ \
  TERM(lookup_request_share, 0.85) /* of the requests' time */ \
  TERM(lookup_unaligned_write_share, 5.9) /* of the written bytes' time */ \
  TERM(lookup_write_share, 1.44) /* the same, where D is aligned */

#define GEMMGEN_TERM_FIELD(name, value) double name;
#define GEMMGEN_TERM_VALUE(name, value) (value),
/* clang-format on */

typedef struct gemmgen_cost_terms {
  GEMMGEN_COST_TERMS(GEMMGEN_TERM_FIELD)
} gemmgen_cost_terms;

/* Weak, so that a program has one copy with no library to link. Only the fit writes to it. */
__attribute__((weak, visibility("hidden"))) /* NOLINTNEXTLINE(misc-definitions-in-headers) */
gemmgen_cost_terms gemmgen_terms = {GEMMGEN_COST_TERMS(GEMMGEN_TERM_VALUE)};

#endif
