#include "batch/dealer.h"

#include <omp.h>
#include <stdlib.h>

#include "batch/notes.h"

static const double seconds_between_polls = 0.001, seconds_between_looks = 0.05,
                    seconds_between_notes = 0.25, seconds_for_a_hand = 0.05;

/* What the dealer answers to each note: a hand of jobs, from `first` up to `end`. */
typedef struct Deal {
  int first, end;
  bool last, cancelled;
} Deal;

/* The dealer, or a rank that it deals to. */
typedef struct Player {
  const Ranks *ranks;
  Workshop *shop;
  Reporter *reporter;
  Note *note;
  bool cancelled;
  int appetite; /* in jobs */
  double last_fed;

  int next;        /* the dealer's first job that nobody has */
  double *in_hand; /* by rank, as it last said */
  int at_work;     /* other ranks */
} Player;

/* Long jobs go singly, which balances best, and short ones in hands that outlast the asking. */
static int appetite_of(Player *player) {
  if (!workshop_is_hungry(player->shop)) return 0;
  const double now = omp_get_wtime();
  const int64_t last = player->appetite;
  player->appetite =
      (int)clamp64(now - player->last_fed < seconds_for_a_hand ? 2 * last : last / 2, 1, MOST_ROWS);
  player->last_fed = now;
  return player->appetite;
}

static void accept_deal(Player *player, Deal deal, bool asked) {
  if (asked) workshop_give(player->shop, deal.first, deal.end, deal.last);
  if (deal.cancelled) workshop_cancel(player->shop);
  player->cancelled |= deal.cancelled;
}

/* ---- The dealer ------------------------------------------------------------------------------ */

/* Hands shrink towards the end, so that ranks finish together. Jobs to skip count for nothing. */
static Deal deal(Player *dealer, int wanted) {
  const Jobs *jobs = dealer->reporter->job.jobs;
  const int first = dealer->next, count = jobs->rows.count;
  if (!dealer->ranks && wanted) dealer->next = count;
  int64_t left =
      dealer->ranks ? min64(wanted, (count - first) / (4 * dealer->ranks->count) + 1) : 0;
  while (dealer->next < count && (left > 0 || (jobs->flags[dealer->next] & JOB_FOLLOWS)))
    left -= !(jobs->flags[dealer->next++] & JOB_UP_TO_DATE);
  return (Deal){first, dealer->next, dealer->next == count, dealer->cancelled};
}

static bool answer_note(Player *dealer) {
  const Ranks *ranks = dealer->ranks;
  Note *note = dealer->note;
  int from;
  if (!dealer->at_work || !note_receive(note, ranks, &from)) return false;
  note_report(note, dealer->reporter);
  dealer->in_hand[from] = note->head.in_hand;
  dealer->at_work -= note->head.is_last;
  dealer->cancelled |= note->head.cancelled;
  const Deal answer = deal(dealer, note->head.wanted);
  ranks->methods->send(ranks, from, &answer, sizeof answer);
  return true;
}

static double work_in_hand(const Player *dealer) {
  double jobs = workshop_work_in_hand(dealer->shop);
  for (int i = 1; dealer->ranks && i < dealer->ranks->count; i++) jobs += dealer->in_hand[i];
  return jobs;
}

static void lead(Player *dealer) {
  const double patience = dealer->ranks ? seconds_between_polls : seconds_between_looks;
  for (bool working = true; working || dealer->at_work;) {
    const int wanted = appetite_of(dealer);
    accept_deal(dealer, deal(dealer, wanted), wanted > 0);
    Unit *units;
    working = workshop_collect(dealer->shop, patience, &units);
    reporter_take(dealer->reporter, units);
    if (!working && dealer->at_work) ranks_pause(INT32_MAX);
    for (int left = dealer->at_work; left && answer_note(dealer);) left--;
    if (!dealer->cancelled)
      dealer->cancelled = !reporter_progress(dealer->reporter, work_in_hand(dealer));
  }
}

/* ---- The other ranks ------------------------------------------------------------------------- */

/* Every note is answered, so no message is ever left over. */
static void send_note(Player *player, int wanted, bool is_last) {
  const Ranks *ranks = player->ranks;
  Deal answer;
  int from;
  player->note->head =
      (NoteHead){workshop_work_in_hand(player->shop), wanted, player->cancelled, is_last};
  note_send(player->note, ranks);
  for (int tries = 0; ranks->methods->poll(ranks, &from, &answer, sizeof answer) < 0;
       tries += tries < INT32_MAX)
    ranks_pause(tries);
  accept_deal(player, answer, wanted > 0);
}

static void note_units(Player *player, Unit *units) {
  for (const Unit *unit = units; unit; unit = unit->next)
    for (int i = 0; i < unit->count; i++)
      while (!note_add(player->note, unit->first + i, &unit->fates[i])) send_note(player, 0, false);
  units_free(units);
}

static void follow(Player *player) {
  double next_note = 0;
  for (Unit *units; workshop_collect(player->shop, seconds_between_looks, &units);) {
    const bool has_news = units || omp_get_wtime() > next_note;
    note_units(player, units);
    player->cancelled |= !reporter_progress(player->reporter, 0);
    const int wanted = appetite_of(player);
    if (!wanted && !has_news) continue;
    send_note(player, wanted, false);
    next_note = omp_get_wtime() + seconds_between_notes;
  }
  send_note(player, 0, true);
}

bool deal_jobs(const Ranks *ranks, Workshop *shop, Reporter *reporter, Error *error) {
  Player player = {ranks, shop, reporter, .at_work = ranks ? ranks->count - 1 : 0};
  const bool ready =
      shop &&
      (!ranks || ((player.note = note_create(reporter->job.jobs->output_count, error)) &&
                  (player.in_hand = allocate((size_t)ranks->count * sizeof(double), error))));
  const bool all_ready = ranks_agree(ranks, ready, error) && ready;
  if (all_ready) (ranks && ranks->number ? follow : lead)(&player);
  free(player.note);
  free(player.in_hand);
  return all_ready &&
         (!player.cancelled || FAIL(error, GRAPHRUN_CANCELLED, "the batch was cancelled"));
}
