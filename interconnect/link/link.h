#pragma once

#include <vector>

#include "interconnect/link/link_format.h"
#include "interconnect/tlm/ports.h"
#include "modules/common/counter.h"

namespace gputlm {

/// A full-duplex link between two chips, PCIe or NVLink by its LinkFormat. A transaction stands
/// for all the packets that it is cut into, and is passed on when the last has arrived.
///
/// A request needs credits, which return once the far side has passed it on, and a read may need
/// tags, which return with its data. Reads do not pass writes, and writes pass reads of other
/// lines. Where writes are posted, the answer to one takes no room on the wire: it stands for the
/// flushing read that a fence would make. One that is marked `posted` is answered as soon as it has
/// left.
///
/// Its ends can be on clocks that run concurrently. Each end then keeps what it sends until the
/// quantum ends, and a payload belongs to the end to which it was last delivered.
class Link : public sc_core::sc_module {
 public:
  struct Stats : CounterGroup {
    Counter data_bytes{this, "data_bytes",
                       "Bytes of payload data sent in this direction of the PCIe or NVLink link"};
    Counter wire_bytes{
        this, "wire_bytes",
        "Bytes sent in this direction of the PCIe or NVLink link, including headers and padding"};
    Counter packets{this, "packets", "Packets sent in this direction of the PCIe or NVLink link"};
    Counter blocked_cycles{this, "blocked_cycles",
                           "Cycles in which this direction of the PCIe or NVLink link was idle "
                           "while a message waited for credits, tags or ordering"};
  };

  struct Load : CounterGroup {
    Counter busy_ps{
        this, "busy_ps",
        "Picoseconds for which this direction of the PCIe or NVLink port was transmitting"};
  };

  /// Carries the requests of one end, and the responses to those of the other.
  class Direction {
    Wire in_wire_;
    Wire out_wire_;

   public:
    TargetPort in;
    InitiatorPort out;

    const Stats& stats() const { return stats_; }
    const Load& load() const { return load_; }
    /// For sampling, which adds the estimated traffic of untimed copies.
    std::vector<Counter*> list_counters() {
      return {
          &stats_.data_bytes,          &stats_.wire_bytes,       &stats_.packets,
          &stats_.blocked_cycles,      &load_.busy_ps,           &receiver_stats_.data_bytes,
          &receiver_stats_.wire_bytes, &receiver_stats_.packets, &receiver_stats_.blocked_cycles,
          &receiver_load_.busy_ps};
    }
    /// Copies for the receiving end, which do not change during a concurrent quantum.
    const Stats& get_receiver_stats() const { return receiver_stats_; }
    const Load& get_receiver_load() const { return receiver_load_; }

   private:
    friend class Link;

    /// Something that is spent, and comes back at a known cycle.
    class Allowance {
     public:
      /// With no capacity it is unlimited.
      explicit Allowance(std::uint64_t capacity) : capacity_(capacity) {}
      /// The cycle, not before `cycle`, at which to try again or to spend; kNever if unknown.
      Cycles available_at(std::uint64_t amount, Cycles cycle);
      void spend(std::uint64_t amount) { spent_ += amount; }
      void give_back(std::uint64_t amount, Cycles cycle) { returning_.push(cycle, amount); }

     private:
      std::uint64_t capacity_;
      std::uint64_t spent_ = 0;
      TimedQueue<std::uint64_t> returning_;
    };
    struct Message : LinkFormat::MessageSize {
      Payload* payload;
      /// How many of the kind that it cannot pass must leave first.
      std::uint64_t follows;
    };
    struct Queue {
      TimedQueue<Message> messages;
      std::uint64_t taken = 0;
      std::uint64_t sent = 0;
    };
    /// An effect of the sending end on the receiving one.
    struct Delivery {
      enum class Kind : std::uint8_t {
        kRequest,
        kResponse,
        kCredits,  // For a request in the opposite direction.
        kRelease,  // Of the opposite direction's copy of a posted write.
      };
      Kind kind;
      std::uint32_t tag;  // Of a request: twice its wire bytes, plus 1 for a write.
      Payload* payload;
      Cycles arrival;
    };

    Direction(const std::string& name, Link& link, Direction& opposite, Clock& sender,
              Clock& receiver, unsigned tags);

    void bind_untimed_access();
    void on_request(Payload& payload, Cycles cycle);
    void on_accepted(std::uint32_t tag);
    void on_response(Payload& payload, Cycles cycle);
    void tick(Cycles cycle);
    Cycles ready_at(Queue& queue, Cycles cycle);
    void send(Queue& queue, Cycles cycle);
    Payload& take_over(Payload& write, Cycles cycle);
    unsigned tags_for(const Payload& read) const;
    void post_delivery(const Delivery& delivery);
    void flush_deliveries();
    void deliver(const Delivery& delivery);
    void update_receiver_counters();

    Link& link_;
    Direction& opposite_;
    Clock& sender_;
    Clock& receiver_;
    Wire wire_;
    Cycles last_request_ = 0;
    Cycles last_arrival_ = 0;
    Queue writes_;
    Queue reads_;
    Queue responses_;
    std::vector<std::uint64_t> last_read_;  // By a hash of its line: reads_.taken after it.
    Allowance write_credits_;
    Allowance read_credits_;
    Allowance tags_;
    Pool pool_;
    Slab<std::vector<Byte>> posted_data_;
    Ticker ticker_;
    Stats stats_;
    Load load_;
    std::vector<Delivery> pending_deliveries_;  // Of the sender's concurrent quantum.
    Stats receiver_stats_;
    Load receiver_load_;
  };

 private:
  LinkFormat format_;
  double bytes_per_cycle_;

 public:
  /// From the first end to the second, which for PCIe is away from the host, and back.
  Direction down;
  Direction up;

  /// The ends' clocks have the same period. Nothing passes between them in less than the latency.
  Link(const sc_core::sc_module_name& name, Clock& first, Clock& second, const LinkFormat& format);
  const LinkFormat& format() const { return format_; }
};

}  // namespace gputlm
