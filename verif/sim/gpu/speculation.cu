// Launches that go wrong if they start early and nothing stops them. The first argument names a
// case, and the second is a number for it. A parent lingers, so that its child runs first.
#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <random>
#include <vector>

constexpr int WORDS = 256, HALF = WORDS / 2, ROW = 8, LONG = 24;

__device__ int zeros[1];

__device__ int me() { return (blockIdx.y * gridDim.x + blockIdx.x) * blockDim.x + threadIdx.x; }

// Gives 0, after so many trips to memory.
__device__ int linger(int trips) {
    int at = 0;
#pragma unroll 1
    for (int trip = 0; trip < trips; trip++) at = ((volatile int *)zeros)[at];
    return at;
}

__global__ void publish(int *data, int first, int step) {
    data[me()] = first + step * me() + linger(LONG);
}

__global__ void gather(int *out, const int *data, const int *index, int trips) {
    out[me()] = data[index[me() + linger(trips)]];
}

__global__ void scatter(int *data, const int *index, int first, int trips) {
    data[index[me() + linger(trips)]] = first + me();
}

__global__ void tally(int *data, const int *index) { atomicAdd(&data[index[me()]], me()); }

// Each block brings the other's row into its L1, by a word that nobody writes, and then changes its
// own. So the line is stale, though no block that started early has asked for it.
__global__ void share_rows(int *data) {
    int seen = data[ROW * (1 - blockIdx.x) + 1 + linger(LONG)];
    data[ROW * blockIdx.x] = seen + 1000 + linger(2);
    data[HALF + blockIdx.x] = linger(LONG);
}

// Each of these goes wrong on anything but what `publish` stores. They have more warps than that,
// so that a block runs again in a warp slot that a fault has left.
__global__ void by_offset(int *out, const int *data, const int *index) {
    out[me()] = *(const int *)((const char *)index + data[index[me() % HALF]]);
}

__global__ void insist(int *out, const int *data, const int *index) {
    if (data[index[me()]] > WORDS) __trap();
    out[me()] = me();
}

__global__ void meet(int *out, const int *data, const int *index) {
    if (data[index[me()]] > WORDS && threadIdx.x < 32)
        asm volatile("bar.sync 1;");
    else
        asm volatile("bar.sync 0;");
    out[me()] = me();
}

__global__ void halve(int *out, const int *data, const int *index) {
    int steps = 0;
    for (int left = data[index[me() % HALF]]; left; left >>= 1) steps++;
    out[me()] = steps;
}

// Once its child loops, this issues all the time, and so shows what it loses to that.
__global__ void churn(int *data, int turns) {
    unsigned state = me() + linger(LONG / 2);
#pragma unroll 8
    for (int turn = 0; turn < turns; turn++) state = (state ^ turn) + (state >> 3);
    data[me()] = state % WORDS;
}

// These two use a row each, so often that their checks can come faster than one a cycle.
__global__ void hammer(int *data, int stores) {
    int *word = data + me() % ROW + linger(LONG / 2);
    for (int store = 0; store < stores; store++)
        asm volatile("st.global.u32 [%0], 1;" ::"l"(__cvta_generic_to_global(word)));
}

__global__ void chase(int *out, const int *data) {
    int at = ROW;
    for (int hop = 0; hop < 100; hop++) at = data[at];
    out[me()] = at;
}

// The squash finds one warp at a barrier, and the other at a store.
__global__ void exchange(int *out, const int *data, const int *index) {
    __shared__ int tile[64], total;
    tile[threadIdx.x] = data[index[me()]];
    if (threadIdx.x == 0) total = 0;
    __syncthreads();
    atomicAdd(&total, tile[63 - threadIdx.x]);
    if (threadIdx.x < 32) out[WORDS + me()] = tile[threadIdx.x + 32];
    __syncthreads();
    out[me()] = total + __shfl_xor_sync(~0u, tile[threadIdx.x], 1);
}

__global__ void on_stack(int *out, const int *data, const int *index) {
    volatile int stack[4];
    for (int n = 0; n < 4; n++) stack[n] = data[index[me() ^ n]];
    out[me()] = stack[stack[0] & 3];
}

__global__ void fenced(int *out, const int *data, const int *index) {
    int first = ((const volatile int *)data)[index[me()]];
    __threadfence();
    ((volatile int *)out)[me()] = first + data[index[me() ^ 1]];
    __threadfence();
}

// The random programs' buffers hold a place plus a key, which changes whenever one is rewritten. So
// a stale word is no place: it traps, loops for ever, or is a wild address.
enum Guard { NONE, TRAP, LOOP, MASK, GUARDS };
enum Kind { GATHER, SCATTER, SWAP, ADD, KINDS };
struct Buffer {
    int *words, key;
};

__global__ void step(Buffer to, Buffer from, const int *order, Kind kind, Guard guard, int slow,
                     int trips) {
    __shared__ int tile[64];
    int own = order[me() + linger(blockIdx.x % 4 == slow ? trips : 0)];
    int place = from.words[own] - from.key;
    if (guard == TRAP && place / WORDS) __trap();
    if (guard == MASK) place &= WORDS - 1;
    if (guard == LOOP)
        for (unsigned high = place & -WORDS; high; high = high << 1 | high >> 31) place++;
    tile[threadIdx.x] = order[place];
    __syncthreads();
    int value = tile[threadIdx.x ^ 1];
    if (kind == GATHER) to.words[me()] = value + to.key;
    if (kind == SCATTER) to.words[own] = value + to.key;
    if (kind == SWAP) to.words[own] = (to.words[own] + value) % WORDS + to.key;
    if (kind == ADD) atomicXor(&to.words[value], me());
}

using Words = std::vector<int>;
static std::vector<std::pair<int *, size_t>> buffers;

static int *upload(const Words &words) {
    int *buffer;
    cudaMalloc(&buffer, words.size() * sizeof(int));
    cudaMemcpy(buffer, words.data(), words.size() * sizeof(int), cudaMemcpyHostToDevice);
    buffers.emplace_back(buffer, words.size());
    return buffer;
}

static Words counting(int first) {
    Words words(WORDS);
    std::iota(words.begin(), words.end(), first);
    return words;
}

// A permutation that keeps each word within its aligned `reach`.
static Words shuffled(std::mt19937 &random, int reach) {
    Words words = counting(0);
    for (int at = 0; at < WORDS; at++)
        std::swap(words[at], words[at - random() % (at % reach + 1)]);
    return words;
}

static void random_program(std::mt19937 &random, int streams) {
    constexpr int KEY = 1 << 24, OWN = 3;
    int *orders[] = {upload(shuffled(random, 16)), upload(shuffled(random, WORDS))};
    std::vector<cudaStream_t> lanes(streams);
    std::vector<Buffer> all;
    for (auto &lane : lanes) cudaStreamCreate(&lane);
    while ((int)all.size() < OWN * streams) all.push_back({upload(shuffled(random, WORDS)), 0});

    Words last(streams);
    for (int launch = 1; launch <= 10; launch++) {
        int lane = random() % streams, source = random() % 3 ? last[lane] : random() % OWN;
        last[lane] = (source + 1 + random() % 2) % OWN;
        Buffer &from = all[OWN * lane + source], &to = all[OWN * lane + last[lane]];
        if (random() % 8 == 0) {
            cudaMemcpyAsync(to.words, from.words, WORDS * sizeof(int), cudaMemcpyDeviceToDevice,
                            lanes[lane]);
            to.key = from.key;
            continue;
        }
        Kind kind = Kind(random() % KINDS);
        Guard guard = Guard(random() % GUARDS);
        int threads = 32 << random() % 2, rows = 1 << random() % 2;
        int *order = orders[random() % 4 == 0];
        int slow = random() % 4, trips = random() % LONG;
        if (kind != ADD) to.key = launch * KEY;
        dim3 grid(WORDS / threads / rows, rows);
        step<<<grid, threads, 0, lanes[lane]>>>(to, from, order, kind, guard, slow, trips);
    }
}

static void start(const char *name, int number) {
    auto is = [&](const char *other) { return !strcmp(name, other); };
    std::mt19937 random(number);
    if (is("random")) return random_program(random, 1 + number % 2);

    // The parent writes the first half of `data`, which only the first half of the child reads.
    Words stale = counting(1000);
    if (is("wild")) stale.assign(WORDS, 1 << 30);
    if (is("misaligned")) stale.assign(WORDS, 2);
    if (is("endless")) stale.assign(WORDS, -1);
    if (is("hammer")) stale.assign(WORDS, ROW);
    int *data = upload(stale), *index = upload(shuffled(random, HALF));
    int *out = upload(Words(4 * WORDS));
    auto parent = [&](int step) { publish<<<2, 64>>>(data, 0, step); };

    if (is("raw")) parent(1), gather<<<8, 32>>>(out, data, index, 0);
    else if (is("war")) {
        gather<<<2, 64>>>(out, data, index, LONG);
        scatter<<<8, 32>>>(data, index, 7, 0);
    } else if (is("waw")) parent(1), scatter<<<8, 32>>>(data, index, 7, 0);
    else if (is("atomics")) parent(1), tally<<<8, 32>>>(data, index);
    else if (is("wild") || is("misaligned")) parent(4), by_offset<<<8, 32>>>(out, data, index);
    else if (is("trap")) {
        parent(1), insist<<<8, 16>>>(out, data, index);
        gather<<<8, 32>>>(out + WORDS, out, index, 0);
    } else if (is("deadlock")) parent(1), meet<<<2, 64>>>(out, data, index);
    else if (is("endless")) churn<<<2, 64>>>(data, 400), halve<<<4, 224>>>(out, data, index);
    else if (is("hammer")) hammer<<<1, number>>>(data, number), chase<<<1, 256>>>(out, data);
    else if (is("shared")) parent(1), exchange<<<4, 64>>>(out, data, index);
    else if (is("local")) parent(1), on_stack<<<8, 32>>>(out, data, index);
    else if (is("volatile")) parent(1), fenced<<<8, 32>>>(out, data, index);
    else if (is("plane")) {
        publish<<<dim3(2, 2), 32>>>(data, 0, 1);
        gather<<<dim3(2, 4), 32>>>(out, data, index, 0);
    } else if (is("line_before_commit") || is("line_after_commit")) {
        Words rows(WORDS);
        for (int at = 0; at < WORDS; at++) rows[at] = at % 2 * ROW;
        int *ends = upload(rows), trips = is("line_before_commit") ? LONG + 8 : 2 * LONG + 12;
        share_rows<<<2, 1>>>(data), gather<<<2, 32>>>(out, data, ends, trips);
    } else if (is("streams")) {
        int *other = upload(stale);
        for (int *own : {data, other}) {
            cudaStream_t stream;
            cudaStreamCreate(&stream);
            for (int round = 0; round < 2; round++, out += WORDS) {
                publish<<<2, 64, 0, stream>>>(own, round, 1);
                gather<<<8, 32, 0, stream>>>(out, own, index, 0);
            }
        }
    } else if (is("copies")) {
        // The parent needs nothing of the first copy, which its child reads. The second parts them.
        int *other = upload(counting(5000));
        for (int round = 0; round < 2; round++, out += WORDS) {
            if (round) parent(2);
            int *to = data + (round ? 0 : HALF);
            cudaMemcpyAsync(to, other, HALF / 2 * sizeof(int), cudaMemcpyDeviceToDevice);
            if (!round) parent(1);
            gather<<<8, 32>>>(out, data, index, 0);
        }
    } else exit(2);
}

int main(int argc, char **argv) {
    start(argv[1], atoi(argv[2]));
    cudaDeviceSynchronize();
    for (auto [buffer, size] : buffers)
        cudaMemcpy(Words(size).data(), buffer, size * sizeof(int), cudaMemcpyDeviceToHost);
}
