/* The constants of the cost model, as fitted on an H100. A name ends in its unit, and a share is a
 * plain factor. lab/fit refits them. */
#ifndef GEMMGEN_COST_TERMS_H
#define GEMMGEN_COST_TERMS_H

/* clang-format off */
#define GEMMGEN_COST_TERMS(TERM) \
  /* Loading an operand. A line is 128 bytes, and a run is what one request takes of a row. */ \
  TERM(dram_read_share, 0.92) /* of its bytes' time at DRAM's rate */ \
  TERM(dram_tma_run_bytes, 5.5) /* lost on each run by TMA */ \
  TERM(dram_lone_tma_share, 1.2) /* of that time, for 16 bits outside a batch */ \
  TERM(dram_thread_run_bytes, 13) /* lost on each run by threads */ \
  TERM(dram_thread_skew_share, 0.0356) /* more, where the runs straddle lines */ \
  TERM(l2_request_ns, 0.78) /* of an SM's share of L2 */ \
  TERM(l2_split_sector_ns, 1.7) /* for a line whose sectors are split */ \
  TERM(tma_line_ns, 1.14) /* for each line that lands */ \
  TERM(tma_request_ns, 0.2) /* for each request */ \
  TERM(l2_outside_line_ns, 0.047) /* for a line past the edge */ \
  TERM(small_operand_bytes, 4e6) /* at which that is halved */ \
  TERM(lean_copy_line_ns, 1.4) /* aligned, in kernels that copy singly */ \
  TERM(aligned_copy_line_ns, 3.1) /* aligned, in the others */ \
  TERM(word_copy_line_ns, 5.9) /* rows aligned to words */ \
  TERM(shifted_copy_line_ns, 4.49) /* rows aligned to less */ \
  TERM(single_chunk_us, 0.5) /* the wait for each chunk, singly */ \
  TERM(four_chunks_us, 0.0625) /* the wait for four chunks */ \
  TERM(shifting_us, 0.785) /* for 128 lines */ \
  /* A wave. */ \
  TERM(load_latency_us, 0.98) /* shared by the stages in flight */ \
  TERM(paired_latency_us, 0.323) /* more, where two blocks on an SM load 16 bits by TMA */ \
  TERM(chain_share, 0.47) /* of a lone block's K tile */ \
  TERM(l2_exposed_share, 0.2) /* of L2's time that never hides */ \
  TERM(overlapped_write_share, 1.29) /* of an earlier wave's output's time */ \
  TERM(last_write_share, 1.59) /* of the last wave's output's time */ \
  TERM(split_line_write_share, 0.0846) /* more for both, where TMA's rows of a 16-bit product split lines */ \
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
  /* FP8, in a kernel that is not swapped. */ \
  TERM(fp8_dram_share, 1.08) /* of the time to read an operand */ \
  TERM(fp8_l2_share, 1.62) /* of its time in L2 */ \
  TERM(fp8_cluster_l2_share, 2.25) /* the same, in clusters */ \
  TERM(fp8_start_us, 0.238) /* for the first scales */ \
  TERM(fp8_output_us, 0.272) /* to scale 10,000 outputs of a block */ \
  /* FP32 in the simt family. */ \
  TERM(simt_start_us, 1.55) /* for any launch */ \
  TERM(simt_next_block_us, 0.0655) /* for each wave */ \
  TERM(simt_block_output_us, 1.4) /* for 10,000 outputs of a block */ \
  TERM(simt_line_ns, 3.77) /* to copy a line */ \
  TERM(simt_looped_line_ns, 30.5) /* the same, where vectors meet unaligned rows */ \
  TERM(simt_l2_share, 0.175) /* of an operand's time in L2 */ \
  TERM(simt_wait_share, 0.487) /* of a K tile's wait */ \
  /* The epilogue, for each patch. */ \
  TERM(in_place_patch_cycles, 150) /* with steps in place */ \
  TERM(general_patch_cycles, 700) /* with other steps */ \
  TERM(step_cycles, 150) /* for each step */ \
  TERM(unaligned_patch_cycles, 1100) /* where TMA cannot store */ \
  /* Other launches, and adding up slices of K. A pass moves its bytes at DRAM's rate. */ \
  TERM(cluster_reduce_us, 1) /* for 10,000 outputs of an SM */ \
  TERM(reduce_launch_us, 1.1) /* to start */ \
  TERM(reduce_slice_us, 0.0407) /* for each slice */ \
  TERM(partial_store_us, 0.67) /* for 10,000 outputs of an SM */ \
  TERM(reduce_passes, 2.2) /* over the partial sums */ \
  TERM(repack_launch_us, 2.42) /* to start */ \
  TERM(repack_rows_us, 0.073) /* for 10,000 rows */ \
  TERM(repack_passes, 1.91) /* over the operand */ \
  TERM(guard_launch_us, 6) /* to start both of its launches */ \
  TERM(guard_passes, 5) /* two reads in FP32, one write */ \
  TERM(edge_strip_launch_us, 2) /* to start */ \
  TERM(edge_strip_wave_us, 1) /* for each wave */ \
  TERM(edge_strip_k_per_us, 340) /* how fast a wave walks K */ \
  /* A swapped kernel: reading. */ \
  TERM(swap_dram_share, 1.03) /* of its bytes' time at DRAM's rate */ \
  TERM(swap_dram_run_values, 1.13) /* lost on each run of a row */ \
  TERM(swap_dram_skew_values, 1.14) /* and where the run straddles lines */ \
  TERM(swap_crowding_share, 0.0577) /* more, for what cannot leave L2 first */ \
  TERM(swap_merged_crowding_share, 0.031) /* the same, where its readers are neighbours */ \
  TERM(swap_idle_dram_share, 0.0724) /* more, times the share of SMs that do not read */ \
  TERM(swap_cluster_idle_dram_share, 0.0335) /* the same, in clusters */ \
  TERM(swap_write_share, 1.62) /* of earlier waves' output's time */ \
  TERM(swap_store_us, 0.554) /* for an SM to write 10,000 bytes of it */ \
  TERM(swap_line_write_share, 0.112) /* more, where tiles or rows of D split lines */ \
  TERM(swap_sector_write_share, 0.304) /* more, where they split sectors */ \
  TERM(swap_ragged_write_share, 0.238) /* more, where rows of D are not aligned */ \
  TERM(swap_skew_share, 0.153) /* more requests, for the most skewed rows */ \
  TERM(swap_sector_share, 0.203) /* and where they split sectors */ \
  TERM(swap_port_ns, 0.126) /* of a GPC's port, for a request */ \
  TERM(swap_gpc_line_ns, 0.00437) /* and for each line that lands */ \
  TERM(swap_fullest_gpc_share, 0.168) /* of what the fullest GPC has beyond the mean */ \
  TERM(swap_uneven_gpc_share, 0.501) /* of the rest of a GPC, with over half of the SMs taken */ \
  TERM(swap_small_grid_gpc_share, 0.334) /* the same, with fewer taken, singly or in pairs */ \
  TERM(swap_largest_gpc_share, 0.115) /* of the SMs that a GPC has beyond 16 */ \
  TERM(swap_third_cluster_blocks, 2.22) /* more in a GPC, where one has three clusters of 6 */ \
  TERM(swap_slice_ns, 0.22) /* of one slice of L2, for a request */ \
  TERM(swap_turned_slice_ns, 0.108) /* the same, where A runs along M */ \
  TERM(swap_cut_sector_ns, 0.0632) /* of all of L2, for a sector in which such an A ends */ \
  TERM(swap_cut_line_ns, 2.82) /* and of that sector's line */ \
  TERM(swap_past_k_line_ns, 0.0101) /* of all of L2, for a line beyond K */ \
  TERM(swap_past_k_bytes, 4.39e+06) /* of the operands, at which that is halved */ \
  TERM(swap_placed_order_share, 0.856) /* of neighbours' requests that merge */ \
  TERM(swap_placed_pair_order_share, 0.73) /* the same, in pairs */ \
  TERM(swap_placed_slices_order_share, 0.715) /* the same, where a pair splits K */ \
  TERM(swap_thin_band_share, 0.247) /* of those, lost to a thin last band */ \
  TERM(swap_block_order_share, 0.335) /* the same, unplaced */ \
  TERM(swap_cluster_order_share, 0.0151) /* the same, unplaced in clusters */ \
  TERM(swap_chance_share, 0.406) /* of those that meet by chance */ \
  TERM(swap_cluster_chance_share, 0.629) /* the same, in clusters */ \
  TERM(swap_drift_share, 0.0692) /* fewer merge, for each 100 K tiles of a tile */ \
  TERM(swap_wide_multicast_share, 0.843) /* of a request's time, in a multicast to over two */ \
  TERM(swap_skew_merge_share, 6.17) /* fewer merge, for each further request */ \
  TERM(swap_l2_exposed_share, 0.00229) /* of L2's time that never hides */ \
  TERM(swap_landing_ns, 0.356) /* for a line to enter an SM */ \
  TERM(swap_turned_line_share, 0.916) /* more, for an operand that does not run along K */ \
  TERM(swap_landing_skew_share, 1.8) /* of its further requests that count there */ \
  TERM(swap_request_ns, 0.433) /* for the SM to ask for one */ \
  TERM(swap_edge_request_ns, 0.538) /* for each line of an edge beyond its share */ \
  TERM(swap_word_line_ns, 4.12) /* for threads to copy one */ \
  TERM(swap_latency_us, 0.749) /* shared by the stages in flight */ \
  TERM(swap_multicast_latency_us, 0.129) /* more, with multicast */ \
  TERM(swap_word_latency_us, 1.72) /* more, with words */ \
  TERM(swap_busy_latency_us, 0.219) /* more, while DRAM is busy */ \
  TERM(swap_held_stages, 1.9) /* of the ring, that are not in flight */ \
  /* A swapped kernel: multiplying. Energy counts as time at the power limit. */ \
  TERM(swap_math_ns, 0.598) /* for a cycle of the tensor cores */ \
  TERM(swap_slab_ns, 0.132) /* for each slab of a stage */ \
  TERM(swap_widening_ns, 47.1) /* to widen a slab of 4-bit weights */ \
  TERM(swap_widening_wait_ns, 54.1) /* more, over the number of warpgroups */ \
  TERM(swap_widening_spans_share, 1.96) /* of both, with a scale for each 32 */ \
  TERM(swap_widening_bytes_share, 1.61) /* the same, for 8-bit weights */ \
  TERM(swap_widening_math_share, 0.667) /* of the products' cycles, with such weights */ \
  TERM(swap_widening_exposed_cycles, 85.4) /* and what a slab adds to them */ \
  TERM(swap_widening_start_us, 0.605) /* once, for the first stage */ \
  TERM(swap_promoting_math_share, 0.753) /* of the products' cycles, in FP8 */ \
  TERM(swap_promoting_exposed_cycles, 187) /* and what a slab adds, over the number of warpgroups */ \
  TERM(swap_promoting_lone_cycles, 111) /* instead, where one warpgroup overlaps its own K tiles */ \
  TERM(swap_promoting_scale_cycles, 1.69) /* and for each row's block scale */ \
  TERM(swap_promoting_piece_us, 0.0866) /* to scale a piece */ \
  TERM(swap_promoting_start_us, 0.201) /* once, for the scales */ \
  TERM(swap_read_ns, 0.143) /* for wgmma to read a line */ \
  TERM(swap_write_ns, 0.38) /* for a line to be written */ \
  TERM(swap_chain_us, 0.0965) /* for a lone warpgroup's K tile */ \
  TERM(swap_chain_step_us, 0.037) /* and for each 64 of its K */ \
  TERM(swap_chain_math_ns, 0.0015) /* and for each cycle of its products */ \
  TERM(swap_math_energy_ns, 0.62) /* for a cycle of the tensor cores */ \
  TERM(swap_landing_energy_ns, 0.0393) /* for a line that lands */ \
  TERM(swap_l2_energy_ns, 0.00816) /* for a request */ \
  TERM(swap_dram_energy_share, 0.138) /* of DRAM's time */ \
  TERM(swap_idle_energy_share, 0.0627) /* more, times the share of SMs that are idle */ \
  /* A swapped kernel: starting and finishing. */ \
  TERM(swap_start_us, 1.73) /* for any launch */ \
  TERM(swap_warpgroup_us, 0.0475) /* for each consumer */ \
  TERM(swap_heights_us, 0.156) /* for the code of each 100 rows of the kernel's tallest tile */ \
  TERM(swap_first_step_us, 0.165) /* to fetch a step's code, once */ \
  TERM(swap_no_room_us, 0.462) /* where the next kernel cannot start early */ \
  TERM(swap_uneven_dram_share, 0.0833) /* of DRAM's first microseconds, where only a part can */ \
  TERM(swap_placed_us, 0.904) /* for waiting until the GPU is idle */ \
  TERM(swap_cluster_us, 0.107) /* for any cluster */ \
  TERM(swap_large_cluster_us, 0.094) /* more, for one of over four blocks */ \
  TERM(swap_first_line_ns, 0.0213) /* for each line of the first stage */ \
  TERM(swap_piece_us, 0.04) /* for a piece of D */ \
  TERM(swap_unswapped_piece_us, 0.0173) /* the same, stored by threads */ \
  TERM(swap_last_write_share, 0.799) /* of the last wave's output's time */ \
  TERM(swap_next_us, 0.171) /* from tile to tile */ \
  TERM(swap_next_sums_us, 0.898) /* and for 10,000 sums */ \
  TERM(swap_paired_next_share, 1.45) /* of that, with a second block on the SM */ \
  TERM(swap_turn_us, 0.306) /* the same, under pingpong */ \
  TERM(swap_exposed_next_share, 0.054) /* of those, that the ring cannot bridge */ \
  TERM(swap_least_tile_us, 1.04) /* that any tile takes a block */ \
  TERM(swap_beside_share, 2.82) /* a finish's time, beside a product */ \
  TERM(swap_quick_step_us, 0.022) /* for each step of a quick piece */ \
  TERM(swap_quick_matrix_us, 0.273) /* and for its residual */ \
  TERM(swap_curve_us, 0.163) /* for each step with an exponential, in any piece */ \
  TERM(swap_curve_crowd_us, 0.0812) /* and for each other warpgroup that runs it at once */ \
  TERM(swap_curve_beside_share, 1.88) /* its time, beside a product */ \
  TERM(swap_steps_beside_us, 1.29) /* more for a finish there, with steps that the call lists */ \
  TERM(swap_steps_placed_us, 0.19) /* once, where no earlier launch hides their code's fetch */ \
  TERM(swap_far_code_us, 1) /* once, where its code lies beyond what a launch prefetches */ \
  TERM(swap_loop_us, 0.0927) /* for a piece that is not quick */ \
  TERM(swap_step_us, 0.422) /* and for each step */ \
  TERM(swap_gather_us, 0.155) /* and for each input that it waits for */ \
  TERM(swap_wide_us, 0.0253) /* and in FP32 */ \
  TERM(swap_ragged_us, 0.142) /* and where TMA cannot store */ \
  /* A swapped kernel: adding up slices of K. */ \
  TERM(swap_meet_us, 0.127) /* in a cluster */ \
  TERM(swap_meet_slice_us, 0.139) /* and for each slice */ \
  TERM(swap_inbox_us, 0.0493) /* for 10,000 sums of an SM */ \
  TERM(swap_send_us, 1.97) /* and for those that it sends */ \
  TERM(swap_tail_us, 1.56) /* in scratch */ \
  TERM(swap_tail_slice_us, 0.0268) /* and for each slice */ \
  TERM(swap_tail_piece_us, 0.0401) /* and for each piece */ \
  TERM(swap_tail_passes, 1.54) /* over the partial sums */ \
  /* The generator works these into a descriptor's costs, in whole cycles. */ \
  TERM(wgmma_shared_finish_cycles, 500) /* to finish through shared memory */ \
  TERM(wgmma_shared_sums_per_cycle, 16) /* how fast that goes */ \
  TERM(wgmma_issue_cycles, 4) /* for each instruction */ \
  TERM(wgmma_loop_cycles, 60) /* for each K tile */ \
  TERM(wgmma_promote_wait_cycles, 18.6) /* for each 64 rows */ \
  TERM(wgmma_promote_chain_cycles, 588) /* for each K tile */ \
  TERM(wgmma_fp8_scale_cycles, 33.2) /* for each part of a K tile that has block scales */ \
  TERM(wgmma_fp8_finish_share, 0.913) /* of the cycles to finish a tile */ \
  TERM(wgmma_fp8_cycles_share, 0.859) /* of a K tile's, in FP8 */ \
  TERM(wgmma_pingpong_finish_cycles, 200) /* what taking turns does not hide */ \
  TERM(wgmma_held_finish_cycles, 600) /* to round and hold a tile */ \
  TERM(wgmma_staged_finish_cycles, 300) /* to start a staged store */ \
  TERM(wgmma_staged_bytes_per_cycle, 80) /* into the buffers */ \
  TERM(wgmma_waiting_bytes_per_cycle, 6) /* where no buffer is free */ \
  TERM(decode_fmas_per_cycle, 80) /* of an SM */ \
  TERM(decode_fp8_products_per_cycle, 1000) /* of an SM */ \
  TERM(widening_instructions, 20) /* of a warp, for 16 x 16 weights */ \
  TERM(decode_products_per_cycle, 2000) /* of an SM, in 16 bits */ \
  TERM(decode_shared_bytes_per_cycle, 100) /* through shared memory */ \
  TERM(decode_loop_cycles, 545) /* for each K tile */ \
  TERM(decode_copy_cycles, 73) /* for each of a thread's copies */ \
  TERM(decode_fma_cycles, 3.5) /* for each FMA or load */ \
  TERM(decode_step_cycles, 87) /* for each 16 of K */ \
  TERM(decode_step_sum_cycles, 7) /* and for each sum in it */ \
  TERM(decode_widening_packed_share, 1.34) /* of a K tile's cycles, with 4-bit weights */ \
  TERM(decode_widening_bytes_share, 0.781) /* the same, with 8-bit weights */ \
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
