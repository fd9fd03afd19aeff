"""Short lists that tell other languages from English, and that correct the published stop words."""

# Common words of other languages in Latin letters, folded, that English notes and code seldom have.
_MARKERS = """
aan adelante ainda alla anche att au auch auf aus avec bir bitte che czy da dalam danke dans das
de degli dei dela della dem dengan der des deze di dla een egy ei ein eine einem einen einer el em
en esta estan este et ett fur gracias grazie het hogy hvad hvor hvordan ich icin ik ikke il im
inte ist ja jak je jest kein keine la las le les los mais merci na naar nach nao nel nella nem
nicht nie niet obrigado och oder og onde oui para pas pe pentru perche por qual que quel quelle
questo qui se si sie sind sono sont sul sulla sur tidak uma un una und une untuk ve vom von voor
waar wann warum wat weiter wie wij wir wird wo wordt zijn zu zum zur
"""
MARKERS = frozenset(_MARKERS.split())

# Replies such as "thanks" and "go on", folded, which the lists of stop words lack.
_REPLIES = """
avanti bedankt bitte certo continua continuar continuez dale danke dank devam dobrze dziekuje evet
gerne gracias grazie hallo hazlo hola ja listo mach merci obrigada obrigado oui passt perfecto
perfekt procedi prosegui tack tamam vale weiter даваи дальше ладно продолжаи спасибо
"""
REPLIES = frozenset(_REPLIES.split())

# English stop words that are common words of other languages too.
_ALSO_ENGLISH = """
a all also am an are as at be been but by can d did do don for had has have he her i in is just ll m
me most my no nor of on or re s so t to ve was we will
"""
ALSO_ENGLISH = frozenset(_ALSO_ENGLISH.split())

# Nouns, numbers and adjectives that stopwords-iso lists, and that a search must not ignore.
CONTENT_WORDS = {
    "ar": """
        اثر اربعة اطار اعادة الف الوقت ايار ايام باسم ثلاثة زيارة سنة سنوات شخصا صباح صفر عام عامة
        عدد عشر عشرة قوة لقاء مايو مساء مليار مليون نهاية يوم
    """,
    "ca": "baix llarg mode",
    "cs": """
        clanek clanku clanky den deset design devět dva dvě email nula osm pět sedm sto strana
        tema tipy tisíc téma tři večer zpravy článek článku články čtyři šest
    """,
    "da": "fem fire mand ni otte seks syv ti tre",
    "de": """
        acht drei elf ende ernst fünf gott gross grosse groß große jahr jahre jahren kleine kurz
        lang lange mann mensch mittel morgen neun offen recht rechte sache sechs sieben suche tag
        tage tagen teil tel uhr vier wissen zehn zeit zwei zwölf
    """,
    "es": """
        cinco cuatro cuenta dia dias dos día días empleo estado fin final horas largo lugar mayor
        medio modo ocho pais parte seis siete tarde tiempo total tres uso valor verdad
    """,
    "fi": """
        aika aikaa ajan apu asia asiat kaksi kolme kukka kuusi neljä pieni sata suuri tuhat vasen
        viisi vuosi
    """,
    "fr": """
        bas cent cinq deux dix dos douze droite début effet essai force gens haut huit mille mot
        neuf onze ouvert parole pièce quatre quinze retour seize sept six stop sujet treize trente
        trois unique valeur vingt état
    """,
    "he": "דרך נגר",
    "hu": "cikk ezer három hét húsz kettő két nyolc négy száz tíz év éve évek öt",
    "id": """
        akhir awal bapak besar bulan dua empat hari ibu kasus kata kecil lima tahun tiga waktu
    """,
    "it": """
        anni anno attesa caso cento cinque citta città due fine forza futuro gente giorni giorno
        gruppo lato luogo mesi mondo nome nove ora ore otto paese parte piedi posto presa press
        scopo sette stato tempo titolo tre trenta uomo vita
    """,
    "nl": "alias dertig drie negen tien twee vier vijf zes zeven",
    "no": "arbeid folk makt navn part punkt slutt start tid verdi",
    "pl": "dwa dwie lat roku tel www",
    "pt": """
        ano anos apoio cinco custa dez dia dois doze duas dúvida estado falta fim final forma
        grupo hora horas inicio ligado local lugar meses mil máximo mês noite nome nove nível
        número obra oito onze parte ponto pontos povo quarta quarto quatro quinta quinze seis sete
        sexta tarde tempo tipo treze três valor viagem vinte zero área
    """,
    "ro": """
        acord cinci doi două drept mare mod noroc opt patru sută timp trei vreme zece zero zi
        şapte şase
    """,
    "ru": """
        белый вечер взгляд вид вода война вопрос восемь время второй глаз год года году голова
        голос город два две дверь девять дел дело день деньги десять дом дорога друг душа жена
        жизнь земля имя книга конец лет лицо люди мать машина место минута мир мира москва народ
        начала новый нога ночь окно отец плечо пол пора правда путь пять работа россия рука ряд
        свет семь сила слово случай старый стол страна три тысяч улица утро час часть четыре шесть
    """,
    "sv": """
        beslut dag dagar dagen del delen elva fem fyra höger nio noll nummer sex sju tio tjugo
        tolv tre två vänster åtta
    """,
    "tr": "altı beş dokuz dört elli iki kırk milyar milyon otuz sekiz yedi yirmi yüz üç",
}
