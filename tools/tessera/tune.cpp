#include <cstdio>

#include "gpu/devices.h"
#include "harness/tile_table.h"
#include "tessera/commands.h"

namespace tessera::harness {

bool tune(const Request& request) {
    const std::shared_ptr<Device> device = open_device(request.target.gpu);
    TunedTiles stored(*device);
    return request.for_each_model([&](const Workload& workload, size_t /*count*/) {
        return [&, model = workload.load()] {
            std::vector<TileTime> times;
            const auto progress = [&](int done) {
                std::fprintf(stderr, "\r%s: compiled %d of %d candidates%s", workload.name.c_str(), done,
                             request.candidates, done == request.candidates ? "\n" : "");
            };
            const Blobs inputs = workload.make_inputs(*model);
            Runner runner(model, inputs, request.target.features, [&] {
                return make_tuning_backend(device, {.candidates = request.candidates, .progress = progress},
                                           [&](auto more) { times.insert(times.end(), more.begin(), more.end()); });
            });
            runner.run(runner.outputs());

            if (!request.survey) {
                times = winners(times);
                for (const TileTime& winner : times) stored.set(winner.problem, winner.tile);
                stored.save(*device);
            }
            Table table{"tiles"};
            add_tile_rows(times, table);
            return Report{describe(workload, inputs, request.target), {table}};
        };
    });
}

}  // namespace tessera::harness
