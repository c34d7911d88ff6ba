//! The name of every rule.

/// Hands `$then` a group of rules, by module.
#[doc(hidden)]
#[macro_export]
macro_rules! with_rules {
    (common, $($then:ident)::+, $($argument:tt)*) => {
        $($then)::+! {
            $($argument)*;
            start {
                a_new_job_is_running_as_its_spec_describes
                no_output_limit_is_invented
                ids_count_from_one_for_each_kind_and_are_never_reused
                needs_a_controller_and_the_error_names_tool_jobs
                needs_a_registered_kind_a_label_and_a_positive_limit
                needs_the_live_instance_and_not_a_stranger_or_namesake
                an_owner_being_disposed_starts_nothing
                checks_controller_then_spec_then_owner_then_limit
                the_limit_error_states_the_limit_and_what_to_do
                a_stopping_job_holds_its_slot_until_it_ends
                each_owner_has_its_own_slots_and_unowned_jobs_share_theirs
                the_limit_of_live_jobs_refuses_before_anything_runs
                the_limit_of_live_jobs_is_never_below_that_of_slots
                a_limit_below_one_is_a_load_error
                a_refusal_spends_no_id_runs_queues_and_preempts_nothing
                a_starter_that_fails_or_panics_spends_only_its_id
                racing_starts_never_exceed_the_limit
                a_dropped_start_leaves_no_work_outside_the_registry
            }
            access {
                only_the_owning_session_reaches_a_job
                unowned_jobs_are_open_to_every_caller
                an_id_that_was_never_given_out_is_not_found
                only_a_finished_job_can_be_removed
                a_listing_has_the_latest_endings_then_every_live_job
                owned_and_unowned_jobs_share_one_listing
            }
            settlement {
                commits_the_status_detail_and_finish_time
                an_ending_that_was_found_late_keeps_its_own_time
                the_first_ending_wins
                releases_every_waiter
                commits_then_tells_listeners_and_the_controller_last
                a_controller_can_start_a_job_in_the_slot_just_freed
                a_producer_can_call_the_registry_from_every_hook
                events_keep_their_order_when_a_listener_calls_back
                each_event_shows_the_job_just_after_its_change
                events_keep_their_order_across_threads
                a_panicking_listener_is_contained
                a_panicking_controller_is_contained
                a_done_that_panics_settles_failed
                a_done_that_is_dropped_with_its_runtime_settles_failed
                a_job_is_live_until_done_yields_and_its_hooks_go_then
            }
            reported {
                an_ending_is_announced_once_to_the_owning_instance
                an_unowned_ending_is_announced_to_nobody
                only_the_first_telling_counts
                a_listing_names_the_untold_endings_that_it_shows
                the_owners_kill_reports_the_ending_to_come
                the_owners_kill_of_a_finished_job_leaves_its_notice
                a_killed_job_that_fails_is_announced_after_all
                a_terminal_read_reports_and_a_live_one_does_not
                a_wait_that_returns_the_ending_reports_it
                teardown_and_removal_report
                looking_and_observing_do_not_report
                a_wait_outlasts_output_progress_and_a_stop_request
                a_wait_that_times_out_leaves_the_job_and_its_notice
                a_wait_dropped_before_or_after_the_ending_swallows_nothing
                the_last_claim_to_go_announces_the_ending
                a_claim_dropped_at_any_await_holds_nothing_back
            }
            kill {
                calls_cancel_and_returns_without_waiting
                a_finished_job_is_left_alone
                a_cancel_that_fails_changes_nothing
                a_cancel_that_panics_has_failed
                the_ending_records_who_asked_and_why
                a_job_that_finished_before_it_landed_is_completed_and_told
                an_ending_during_the_cancel_hook_counts_as_that_of_the_kill
                a_second_kill_keeps_the_first_cause_and_deadline
                a_job_still_stopping_at_the_deadline_fails_and_is_announced
                the_deadline_drops_done
            }
            disposal {
                cancels_awaits_and_removes_with_no_notice
                removes_finished_jobs_and_spares_those_of_others
                disposing_of_a_namesake_does_nothing
                a_cancel_that_fails_fails_that_record_alone
                a_job_that_never_stops_cannot_hang_it
                goes_on_when_its_call_is_dropped
                releases_a_wait_and_a_second_disposal
                a_session_has_one_live_owner_at_a_time
                a_registration_dropped_at_any_await_leaves_the_session_free
                one_that_begins_during_a_starter_ends_that_job_too
                racing_starts_leave_no_work_behind
                shutdown_disposes_of_everything_and_refuses_more
            }
            retention {
                what_leaves_the_ring_stays_readable_by_offset
                settling_discards_nothing_unread
                past_its_cap_a_job_keeps_its_start_and_its_latest_part
                a_stalled_follower_sees_a_gap_and_holds_nothing_back
                a_read_reports_the_size_of_its_gap_once
                a_full_spill_costs_older_output_and_never_a_job
                the_oldest_finished_job_expires_and_says_so
                jobs_that_were_read_expire_first
                one_owners_history_does_not_push_out_anothers
                the_memory_cap_costs_no_unread_output
            }
            output {
                a_read_consumes_and_offsets_count_utf8_bytes
                a_read_leaves_half_a_character_until_the_job_ends
                observers_get_raw_bytes_at_any_offset_and_move_no_cursor
                a_watch_for_output_wakes_only_past_its_offset
                a_follower_gets_everything_while_the_model_reads
                a_stale_acknowledgement_changes_nothing
                racing_reads_share_out_each_byte_once
                a_final_result_comes_at_the_end_and_on_every_read
                a_final_result_follows_streamed_output_on_its_own_line
                progress_overwrites_and_is_cleared_at_settlement
                writes_during_the_starter_are_kept
                writes_after_settlement_are_dropped
                skipped_bytes_are_a_gap
                a_skip_costs_no_unread_output_where_nothing_can_spill
            }
            sources {
                are_drained_as_data_arrives
                are_drained_once_more_before_settlement
                can_come_with_the_hooks_and_their_end_is_not_the_jobs
                never_interleave_within_a_character
                one_that_breaks_costs_only_its_output_and_says_so
                one_without_end_cannot_keep_a_job_from_settling
            }
            hand_over {
                settles_the_job_and_names_a_successor_of_the_same_owner
                a_follow_on_job_is_listed_and_takes_no_slot
                a_successor_that_cannot_start_changes_nothing
                only_a_running_job_can_hand_over
                a_racing_kill_passes_to_the_successor
                disposal_ends_the_successor
                no_limit_refuses_it_but_the_successor_counts_as_live
            }
            foreground {
                takes_no_slot_has_no_row_and_sends_no_notice
                promotion_takes_one_slot_and_brings_a_row_and_a_notice
                promotion_succeeds_at_the_limit_and_holds_a_slot_past_it
                promoting_a_finished_job_lists_it_with_no_slot_or_notice
                the_latest_keep_their_records_apart_from_the_history
                one_that_is_not_shown_yet_outlasts_those_that_are
                disposal_ends_the_live_ones_and_removes_the_kept_ones
            }
            alerts {
                go_to_the_nearest_controller_with_the_live_job
                are_told_once_and_leave_the_ending_untold
                one_that_was_told_can_be_raised_again
                one_that_is_pending_is_not_announced_again
                a_topic_is_replaced_and_others_are_joined_under_a_new_receipt
                withdrawing_a_topic_leaves_the_others
                a_read_withdraws_one_and_a_look_does_not
                a_read_withdraws_none_that_it_did_not_show
                a_read_withdraws_none_for_output_that_came_after_it
                one_for_output_is_told_once_while_that_is_unread
                one_for_output_lasts_until_the_cursor_passes_it
                one_for_output_that_is_shown_without_any_is_told
                the_ending_replaces_one_and_later_ones_are_dropped
                a_kill_or_disposal_withdraws_one
                one_raised_by_the_starter_comes_once_the_job_exists
                a_foreground_jobs_waits_for_its_promotion
                one_that_finds_no_controller_awaits_the_next
                an_unowned_jobs_is_announced_to_nobody
                wake_a_watch_for_them_and_no_other
            }
            facts {
                those_of_the_spec_are_there_from_the_first_event
                a_later_one_replaces_its_own_type_only
                one_can_be_removed
                those_of_the_outcome_join_them_in_one_step_with_the_ending
                none_changes_after_the_ending
            }
            vitals {
                are_the_producers_answer_for_as_long_as_the_job_is_live
                a_job_with_no_hook_or_a_broken_one_has_none
                a_slow_measurement_holds_up_nothing
            }
            registrations {
                a_scoped_controller_serves_only_owners_under_it
                the_nearest_controller_announces_and_of_those_the_latest
                jobs_outlive_their_controller_and_endings_await_the_next
                an_ending_that_awaits_a_controller_goes_with_its_owner
                a_scoped_listener_hears_only_of_owners_under_it
                a_listener_hears_nothing_once_its_guard_is_dropped
            }
            operator {
                lists_every_owners_jobs_oldest_first
                moves_no_cursor_and_reports_nothing
                the_owner_hears_of_an_operators_kill
            }
        }
    };
    (ends_on_drop, $($then:ident)::+, $($argument:tt)*) => {
        $($then)::+! {
            $($argument)*;
            drop_cancels {
                dropping_an_owners_guard_disposes_of_it
                dropping_the_registry_cancels_every_job
                detaching_stops_every_job
            }
        }
    };
    (survives_drop, $($then:ident)::+, $($argument:tt)*) => {
        $($then)::+! {
            $($argument)*;
            drop_detaches {
                dropping_an_owners_guard_leaves_persisted_jobs_for_its_successor
                dropping_the_registry_cancels_only_jobs_that_are_not_persisted
                detaching_stops_only_jobs_that_are_not_persisted
            }
        }
    };
    (restarts, $($then:ident)::+, $($argument:tt)*) => {
        $($then)::+! {
            $($argument)*;
            restart {
                a_finished_job_comes_back_as_it_was
                output_comes_back_with_both_ends_and_its_gaps
                an_ending_is_announced_again_only_if_it_was_not_told
                no_id_is_given_out_again
                each_session_gets_its_own_jobs_back
                a_persisted_job_goes_on_in_its_slot_and_its_home
                a_job_that_was_not_persisted_has_failed_and_says_why
                a_kill_that_was_under_way_is_carried_out
                an_alert_comes_back_only_if_it_was_not_told
                a_foreground_job_whose_caller_never_showed_it_is_listed
                a_follow_on_job_goes_on_in_its_predecessors_home
                nothing_of_a_disposed_or_transient_owner_comes_back
                spent_wakes_stay_spent
                a_second_host_is_kept_out
            }
        }
    };
}
