// Twins of the matrix instructions, from the PTX manual's tables.
#include "lab/model/arithmetic.h"
#include "lab/model/cluster.h"

#include <cmath>
#include <cstring>
#include <utility>

using namespace model;

namespace {

template <class T>
T &operands(const Lanes &lanes, int lane) {
  return *static_cast<T *>(lanes[lane]);
}

struct MatrixMove {
  u32 *registers;
  Shared row;
  bool transpose, store;
};

void move_matrices(const Lanes &lanes) {
  for (int source = 0; source < 32; source++) {
    const MatrixMove &move = operands<MatrixMove>(lanes, source);
    char *memory = shared_of(*self->block, move.row, 16, 16);
    for (int column = 0; column < 8; column++) {
      const int r = move.transpose ? column : source % 8, c = move.transpose ? source % 8 : column;
      char *half = reinterpret_cast<char *>(
                       &operands<MatrixMove>(lanes, r * 4 + c / 2).registers[source / 8]) +
                   c % 2 * 2L;
      memcpy(move.store ? memory + 2L * column : half, move.store ? half : memory + 2L * column, 2);
    }
  }
}

// Where register i of a lane lies in a 16-row tile of sums.
int sum_row(int lane, int i) { return lane / 4 + i / 2 % 2 * 8; }
int sum_column(int lane, int i) { return i / 4 * 8 + lane % 4 * 2 + i % 2; }

struct Mma {
  gg::Dtype type;
  float *sums;
  const u32 *tall;
  std::array<u32, 2> narrow;
};

// Calls take(row, k, value) for a lane's part of a 16-row operand.
template <class Take>
void read_tall(gg::Dtype type, const u32 *registers, int lane, Take take) {
  const int count = per_register(type);
  for (int r = 0; r < 4; r++)
    for (int i = 0; i < count; i++)
      take(lane / 4 + r % 2 * 8, (r / 2 * 4 + lane % 4) * count + i, decode(type, registers[r], i));
}

void run_mma(const Lanes &lanes) {
  float tall[16][32], narrow[8][32];
  const gg::Dtype type = operands<Mma>(lanes, 0).type;
  const int count = per_register(type), half_k = 4 * count;
  for (int lane = 0; lane < 32; lane++) {
    const Mma &mma = operands<Mma>(lanes, lane);
    read_tall(type, mma.tall, lane, [&](int row, int k, float value) { tall[row][k] = value; });
    for (int i = 0; i < count; i++)
      for (int r = 0; r < 2; r++)
        narrow[lane / 4][r * half_k + lane % 4 * count + i] = decode(type, mma.narrow[r], i);
  }
  for (int lane = 0; lane < 32; lane++)
    for (int i = 0; i < 4; i++) {
      float &sum = operands<Mma>(lanes, lane).sums[i];
      for (int k = 0; k < 2 * half_k; k++)
        add_product(type, sum, tall[sum_row(lane, i)][k] * narrow[sum_column(lane, i)][k]);
    }
}

// Reads `count` rows or columns from `first` on, through a shared-memory matrix descriptor.
void read_operand(u64 descriptor, gg::Dtype type, gg::Major major, int first, int count,
                  Panel &panel) {
  const u32 start = u32(descriptor & 0x3FFF) * 16, leading = u32(descriptor >> 16 & 0x3FFF) * 16,
            stride = u32(descriptor >> 32 & 0x3FFF) * 16;
  const int width = std::array{16, 128, 64, 32}[descriptor >> 62], per_row = width / 2;
  const bool k_major = major == gg::K_MAJOR;
  const int in_chunk = 4 * per_register(type);
  for (int index = first; index < first + count; index += k_major ? 1 : 8)
    for (int k = 0; k < 2 * in_chunk; k += k_major ? in_chunk : 1) {
      u32 offset = 0;
      if (width == 16)
        offset = index / 8 * stride + k / in_chunk * leading + (k_major ? index : k) % 8 * 16;
      else if (k_major)
        offset = index / 8 * stride + index % 8 * width + k / in_chunk * 16;
      else
        offset = index / per_row * leading + index % per_row * 2 + k / 8 * stride + k % 8 * width;
      decode_chunk(type, shared_of(*self->block, swizzled(start + offset, width), 16, 16),
                   &panel[k][index - first], k_major ? std::size(panel[0]) : 1);
    }
}

void multiply_once(Product &product, int warp) {
  static Panel a, b;
  if (std::exchange(product.multiplied, true))
    return;
  const int n = product.n;
  for (int lane = 0; lane < 32 && product.held[0]; lane++)
    read_tall(product.a_type, product.held[lane], lane,
              [](int row, int k, float value) { a[k][row] = value; });
  if (!product.held[0])
    read_operand(product.a, product.a_type, product.a_major, warp % 4 * 16, 16, a);
  read_operand(product.b, product.b_type, product.b_major, 0, n, b);
  HiddenSums &hidden = self->block->warps[warp].hidden[product.registers[0]];
  if (!product.accumulate)
    hidden.values.assign(hidden.values.size(), 0);
  for (int row = 0; row < 16; row++)
    add_products(product.a_type, &hidden.values[size_t(row) * n], a, row, b, n);
}

void deliver_sums(const Product &product) {
  const int n = product.n;
  HiddenSums &hidden = self->warp->hidden[product.registers[0]];
  if (--hidden.products == 0)
    for (int lane = 0; lane < 32; lane++)
      for (int i = 0; i < n / 2; i++)
        product.registers[lane][i] = hidden.values[sum_row(lane, i) * n + sum_column(lane, i)];
}

struct Wgmma {
  const Product *product;
  float *sums;
  const u32 *held;
};

void start_product(const Lanes &lanes) {
  Product product = *operands<Wgmma>(lanes, 0).product;
  for (int lane = 0; lane < 32; lane++) {
    const Wgmma &issued = operands<Wgmma>(lanes, lane);
    if (issued.product->a != product.a || issued.product->b != product.b)
      fault("the lanes of its warp give wgmma different descriptors");
    product.registers[lane] = issued.sums;
    product.held[lane] = issued.held;
  }
  HiddenSums &hidden = self->warp->hidden[product.registers[0]];
  if (hidden.products++ == 0) {
    hidden.values.resize(size_t(16) * product.n);
    for (int lane = 0; lane < 32; lane++)
      for (int i = 0; i < product.n / 2; i++) {
        hidden.values[sum_row(lane, i) * product.n + sum_column(lane, i)] =
            product.registers[lane][i];
        product.registers[lane][i] = NAN;
      }
  }
  self->warp->products.open.push_back(product);
}

} // namespace

void gg::twin::load_matrices(u32 *to, Shared row, bool transpose) {
  MatrixMove move{to, row, transpose, false};
  collective("ldmatrix", &move, move_matrices);
}

void gg::store_matrices(Shared row, const u32 (&from)[4]) {
  MatrixMove move{const_cast<u32 *>(from), row, false, true};
  collective("stmatrix", &move, move_matrices);
}

void gg::store_matrices_transposed(Shared row, const u32 (&from)[4]) {
  MatrixMove move{const_cast<u32 *>(from), row, true, true};
  collective("stmatrix", &move, move_matrices);
}

void gg::twin::mma(Dtype type, float *sums, const u32 *tall, u32 narrow_k0, u32 narrow_k8) {
  Mma mine{type, sums, tall, {narrow_k0, narrow_k8}};
  collective("mma", &mine, run_mma);
}

void gg::twin::wgmma(Dtype a_type, Dtype b_type, Major a_major, Major b_major, int n, float *sums,
                     u64 a, u64 b, bool accumulate, const u32 *held) {
  const Product product{a_type, b_type, a_major, b_major, n, a, b, accumulate, {}, {}};
  Wgmma mine{&product, sums, held};
  collective("wgmma", &mine, start_product);
}

void gg::wgmma_commit() {
  collective("wgmma_commit", nullptr, [](const Lanes &) {
    self->warp->products.commit();
    self->warp->commits++;
  });
}

// A wgmma is one operation of four warps. Once any has waited for it, it has read all its operands.
void gg::twin::wgmma_wait(int pending) {
  collective("wgmma_wait", &pending, [](const Lanes &lanes) {
    const int in_flight = operands<int>(lanes, 0), first = self->index / 128 * 4;
    const u64 finished = self->warp->commits - std::min<u64>(in_flight, self->warp->commits);
    for (int warp = first; warp < first + 4; warp++) {
      Warp &sibling = self->block->warps[warp];
      while (sibling.commits < finished)
        block_on({&sibling.commits, sibling.commits, ~u64(0), "wgmma_wait, for warp", warp});
      auto &groups = sibling.products.committed;
      for (size_t i = 0; i + (sibling.commits - finished) < groups.size(); i++)
        for (Product &product : groups[i])
          multiply_once(product, warp);
    }
    self->warp->products.wait(in_flight, deliver_sums);
  });
}
