#include "workflows/launcher.hpp"

#include <gtest/gtest.h>

#include <cstdlib>
#include <set>

#include "headroom/error.hpp"

namespace headroom {
namespace {

class Launcher : public testing::Test {
 protected:
  void SetUp() override { TearDown(); }
  void TearDown() override {
    for (const char* name :
         {"SLURM_PROCID", "SLURM_LOCALID", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_LOCAL_RANK",
          "RANK", "LOCAL_RANK", "TORCHELASTIC_RUN_ID"}) {
      unsetenv(name);
    }
  }
};

TEST_F(Launcher, AnMpirunInsideASlurmJobWins) {
  EXPECT_EQ(placement_of_process().rank, 0);
  setenv("SLURM_PROCID", "11", 1);
  setenv("SLURM_LOCALID", "3", 1);
  EXPECT_EQ(placement_of_process().rank, 11);
  EXPECT_EQ(gpu_of(placement_of_process(), 8), 3);
  EXPECT_EQ(gpu_of(placement_of_process(), 1), 0);
  setenv("OMPI_COMM_WORLD_RANK", "21", 1);
  setenv("OMPI_COMM_WORLD_LOCAL_RANK", "5", 1);
  EXPECT_EQ(placement_of_process().rank, 21);
  EXPECT_EQ(gpu_of(placement_of_process(), 8), 5);
  setenv("OMPI_COMM_WORLD_LOCAL_RANK", "-1", 1);
  EXPECT_THROW(placement_of_process(), InputError);
}

TEST_F(Launcher, EachIsKnownInsideASlurmJob) {
  EXPECT_FALSE(placement_of_process().is_launched);
  setenv("SLURM_PROCID", "0", 1);
  setenv("SLURM_LOCALID", "0", 1);
  for (const auto& [rank, local_rank] : {std::pair{"RANK", "LOCAL_RANK"},
                                         {"PALS_RANKID", "PALS_LOCAL_RANKID"},
                                         {"FLUX_TASK_RANK", "FLUX_TASK_LOCAL_ID"},
                                         {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_LOCAL_RANK"},
                                         {"PMI_RANK", "MPI_LOCALRANKID"}}) {
    setenv(rank, "13", 1);
    setenv(local_rank, "5", 1);
    const Placement placement = placement_of_process();
    EXPECT_EQ(std::pair(placement.rank, placement.local_rank), std::pair(13, 5)) << rank;
    EXPECT_TRUE(placement.is_launched);
    unsetenv(rank);
    unsetenv(local_rank);
  }
}

TEST_F(Launcher, TorchrunWinsOverTheMpirunThatStartedIt) {
  setenv("LOCAL_RANK", "-1", 1);
  EXPECT_FALSE(placement_of_process().is_launched);
  setenv("OMPI_COMM_WORLD_RANK", "1", 1);
  setenv("RANK", "9", 1);
  setenv("LOCAL_RANK", "2", 1);
  EXPECT_EQ(placement_of_process().rank, 1);
  setenv("TORCHELASTIC_RUN_ID", "job", 1);
  EXPECT_EQ(placement_of_process().rank, 9);
}

TEST(OwnPath, NoTwoRanksShareAFile) {
  for (const std::string path : {"run.json", "v1.json", "{host}.json", "{local_rank}", "a.b/c"}) {
    std::set<std::string> files;
    for (int rank = 0; rank < 12; ++rank) {
      files.insert(own_path(path, {"node" + std::to_string(rank / 4), rank, rank % 4}));
      files.insert("cyclic" + own_path(path, {"node" + std::to_string(rank % 3), rank, rank / 3}));
    }
    EXPECT_EQ(files.size(), 24U) << path;
  }
  EXPECT_EQ(own_path("runs/a.json", {"h", 0, 0}), "runs/a.json");
  EXPECT_EQ(own_path("runs/a.json", {"h", 3, 3}), "runs/a.rank3.json");
  EXPECT_NE(own_path("runs/1.json", {"h", 1, 1}), own_path("runs/1.json", {"h", 0, 0}));
  for (const std::string kept : {"-", "/dev/stdout", "out-rank3.json"}) {
    EXPECT_EQ(own_path(kept, {"h", 3, 3}), kept);
  }
}

TEST(Placeholders, AreReplacedAndOtherBracesKept) {
  const Placement placement{"node{rank}", 11, 3};
  EXPECT_EQ(expand_placeholders("{host}/{rank}-{local_rank}.json", placement),
            "node{rank}/11-3.json");
  EXPECT_EQ(expand_placeholders("{}{1,2}{{rank}}{", placement), "{}{1,2}{11}{");
  EXPECT_THROW(expand_placeholders("{hostname}.json", placement), InputError);
}

TEST(Placeholders, MustTellEveryProcessApart) {
  EXPECT_FALSE(collides_with_lower_rank("a", {"h", 0, 0}));
  EXPECT_TRUE(collides_with_lower_rank("a", {"h", 1, 1}));
  EXPECT_FALSE(collides_with_lower_rank("{rank}", {"h", 9, 1}));
  EXPECT_FALSE(collides_with_lower_rank("{host}", {"h", 8, 0}));
  EXPECT_TRUE(collides_with_lower_rank("{host}", {"h", 9, 1}));
  EXPECT_TRUE(collides_with_lower_rank("{local_rank}", {"h", 9, 1}));
  EXPECT_FALSE(collides_with_lower_rank("{host}{local_rank}", {"h", 9, 1}));
}

}  // namespace
}  // namespace headroom
