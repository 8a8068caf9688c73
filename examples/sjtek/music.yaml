scripts:
  # "Play on Sjtek" in the app's share sheet comes here, with a link as `url`.
  start_music:
    label: Start the music
    guests: true
    params:
      user: {type: text, initial: default}
      url: {type: text, initial: ""}
      shuffle: {type: bool, initial: true}
    do:
      - let:
          person: default(people[user], people.default)
          uri: url if url != '' else person.playlists[person.default_playlist]
      - if: starts_with(uri, 'http')
        then:
          - {send: convert, to: spotify, with: {text: "{{ uri }}"}, as: link}
          - let: {uri: "default(link.uri, uri)"}
      - {send: set_volume, to: music, with: {volume: "{{ neutral_volume }}"}}
      - {send: play, to: music, with: {uri: "{{ uri }}", shuffle: "{{ shuffle }}"}}

rules:
  - name: Play links shared in the lounge
    when: {event: message, from: lounge, where: event.command == ''}
    if: not house.night
    then:
      - {send: convert, to: spotify, with: {text: "{{ event.text }}"}, as: link}
      - if: link.found
        then: {run: start_music, with: {url: "{{ link.uri }}", shuffle: false}}

  - name: Amplifier
    while: default(music.playback == 'playing', false) or default(tv.on, false)
    linger: 30s
    then: {send: set, to: amplifier, with: {on: true}}
    finally: {send: set, to: amplifier, with: {on: false}}
