from domcon_app.views.scales import Scale


def test_ticks_below_the_unit_do_not_crowd():
    scale = Scale(22_000.0)
    ticks = scale.round_ticks(scale.place(2_000), scale.place(900_000))
    assert [text for _, text in ticks][:3] == ["10,000", "50,000", "100,000"]
