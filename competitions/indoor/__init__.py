"""Kaggle's Indoor Location & Navigation (2021)."""

from framework.plugins import Demo, Plugin

plugin = Plugin(
    components={
        "competition": {"indoor": "competitions.indoor.competition.IndoorLocation"},
        "metric": {"position_error": "competitions.indoor.competition.PositionError"},
        "feature step": {
            "rssi_matrix": "competitions.indoor.wifi_views.RssiMatrix",
            "bssid_ranking": "competitions.indoor.wifi_views.BssidRanking",
        },
        "member": {
            "floor_vote": "competitions.indoor.wifi_members.FloorVote",
            "wifi_neighbours": "competitions.indoor.wifi_members.WifiNeighbours",
            "dead_reckoning": "competitions.indoor.leg_members.DeadReckoning",
            "corrected_reckoning": "competitions.indoor.leg_members.CorrectedReckoning",
        },
        "postprocessor": {
            "scans_to_waypoints": "competitions.indoor.waypoints.ScansToWaypoints",
            "time_leak": "competitions.indoor.leak.TimeLeak",
            "floor_leak": "competitions.indoor.leak.FloorLeak",
            "path_inference": "competitions.indoor.path_inference.PathInference",
        },
    },
    demo=Demo("indoor/best", "competitions.indoor.generator.generate"),
)
