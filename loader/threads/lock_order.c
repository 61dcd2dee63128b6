/*
 * A lock is known by its monitor, which stays put. One that was flat when it was held has only its
 * object's address, which holds until a collection moves the object. So an order is filed under
 * both names of the lock that was held, and looked up under both names of the lock that is wanted.
 */
#include "loader/threads/lock_order.h"

enum {
    ORDER_LIMIT = 16384 /* in each of two generations: past it, the oldest are forgotten */
};

typedef struct {
    uint64_t stack; /* its key */
    pid_t tid;
    uint64_t held[LOCK_HELD_LIMIT]; /* the objects */
} Order;

/* The keys are hashes, and so are stored as pointers. */
struct LockOrders {
    GHashTable *recent, *older; /* Order by its pair of locks */
    GHashTable *reported;       /* pairs of stacks */
    unsigned generation;        /* of the journal, when the keys were last looked up */
};

static GHashTable *table_new(void)
{
    return g_hash_table_new_full(nullptr, nullptr, nullptr, g_free);
}

LockOrders *lock_orders_new(void)
{
    LockOrders *orders = g_new(LockOrders, 1);
    *orders = (LockOrders){table_new(), table_new(), g_hash_table_new(nullptr, nullptr), 0};
    return orders;
}

void lock_orders_free(LockOrders *orders)
{
    g_hash_table_unref(orders->reported);
    g_hash_table_unref(orders->older);
    g_hash_table_unref(orders->recent);
    g_free(orders);
}

StackId lock_stack_trim(const Profile *profile, StackId stack)
{
    for (StackId rest = stack; rest; rest = profile_stack_caller(profile, rest))
        if (profile_frame(profile, profile_stack_frame(profile, rest))->kind == FRAME_MANAGED)
            return rest;
    return stack;
}

/* `held_name` is the held lock's monitor, or its object if it had none. */
static void *pair_key(const struct lock_identity *held, uint64_t held_name,
                      const struct lock_identity *wanted)
{
    uint64_t key = hash_mix(hash_mix(1, held->klass), held_name);
    return GSIZE_TO_POINTER(hash_mix(hash_mix(key, wanted->klass), wanted->monitor));
}

static const Order *find_order(const LockOrders *orders, void *key)
{
    const Order *order = g_hash_table_lookup(orders->recent, key);
    return order ? order : g_hash_table_lookup(orders->older, key);
}

/* An order in which `wanted` was held, and `held` waited for. */
static const Order *find_reverse(const LockOrders *orders, const struct lock_identity *held,
                                 const struct lock_identity *wanted)
{
    const Order *order = find_order(orders, pair_key(wanted, wanted->monitor, held));
    return order ? order : find_order(orders, pair_key(wanted, wanted->object, held));
}

/* Two threads that both hold a third lock are never in their sections at once. */
static bool share_a_lock(const Order *one, const Order *other)
{
    for (size_t i = 0; i < LOCK_HELD_LIMIT && one->held[i]; i++)
        for (size_t j = 0; j < LOCK_HELD_LIMIT; j++)
            if (one->held[i] == other->held[j])
                return true;
    return false;
}

static void report(LockOrders *orders, Recorder *recorder, Process *process,
                   const struct lock_order_record *record, const struct lock_identity *held,
                   const Order *reverse)
{
    /* The sum, so that the same two stacks in the other order are the same finding. */
    if (!g_hash_table_add(orders->reported, GSIZE_TO_POINTER(record->stack + reverse->stack)))
        return;
    Profile *profile = recorder->journal.profile;
    Sample sample = process_sample(process, &record->header);
    sample.label = process_class_name(process, record->wanted.klass);
    sample.detail = process_class_name(process, held->klass);
    sample.stack = lock_stack_trim(profile, stack_table_find(recorder->stacks, record->stack));
    sample.peer_thread = process_thread(process, reverse->tid);
    sample.peer_stack =
        lock_stack_trim(profile, stack_table_find(recorder->stacks, reverse->stack));
    profile_info(profile)->events |= 1U << EVENT_INVERSION;
    recorder_add_own_sample(recorder, EVENT_INVERSION, &sample);
}

static void remember(LockOrders *orders, void *key, const Order *order)
{
    if (g_hash_table_size(orders->recent) >= ORDER_LIMIT) {
        g_hash_table_unref(orders->older);
        orders->older = orders->recent;
        orders->recent = table_new();
    }
    g_hash_table_insert(orders->recent, key, g_memdup2(order, sizeof *order));
}

void lock_orders_add(LockOrders *orders, Recorder *recorder, Process *process,
                     const struct lock_order_record *record, size_t size)
{
    size_t count = (size - offsetof(struct lock_order_record, held)) / sizeof *record->held;
    Order order = {.stack = record->stack, .tid = record->header.tid};
    for (size_t i = 0; i < count; i++)
        order.held[i] = record->held[i].object;
    for (const struct lock_identity *held = record->held; held < record->held + count; held++) {
        const Order *reverse =
            held->monitor ? find_reverse(orders, held, &record->wanted) : nullptr;
        if (reverse && !share_a_lock(&order, reverse))
            report(orders, recorder, process, record, held, reverse);
        remember(orders,
                 pair_key(held, held->monitor ? held->monitor : held->object, &record->wanted),
                 &order);
    }
}

static void refresh_order([[maybe_unused]] void *key, void *order, void *stacks)
{
    stack_table_find(stacks, ((Order *)order)->stack);
}

void lock_orders_refresh(LockOrders *orders, Recorder *recorder)
{
    if (orders->generation == recorder->journal.generation)
        return;
    orders->generation = recorder->journal.generation;
    g_hash_table_foreach(orders->recent, refresh_order, recorder->stacks);
    g_hash_table_foreach(orders->older, refresh_order, recorder->stacks);
}
