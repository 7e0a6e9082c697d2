# Written by scripts/export_programs.py.
kind: program
version: 1
name: "mla_decode"
source: "python/wsmodel/_programs/mla_decode.py"
arguments:
  - {"name": "q", "pointer": "bf16", "align": 16, "storage": 0, "elements": 9437184}
  - {"name": "cache", "pointer": "bf16", "align": 16, "storage": 1, "elements": 603979776}
  - {"name": "o", "pointer": "bf16", "align": 16, "storage": 2, "elements": 8388608}
  - {"name": "lse", "pointer": "fp32", "align": 16, "storage": 3, "elements": 16384}
  - {"name": "batch", "type": "i32", "value": 128, "multiple": 1, "varies": true}
  - {"name": "heads", "type": "i32", "value": 128, "multiple": 1, "varies": true}
  - {"name": "pages", "type": "i32", "value": 128, "multiple": 1, "varies": true}
  - {"name": "scale", "type": "fp32", "value": "0.041666666666666664"}
grid: ["((heads+63)/64)", "1", "batch"]
body: |
  %1:i64 = constant 0 @104
  %2:i64 = constant 0 @104
  %3:i64 = constant 0 @104
  %4:i64 = constant 0 @104
  %5:i32 = argument batch @104
  %6:i32 = argument heads @104
  %7:i32 = argument pages @104
  %8:fp32 = argument scale @104
  %9:i32 = constant 576 @117
  %10:i32 = mul %6 %9 @117
  %11:i32 = program_id 0 @34
  %12:i32 = constant 64 @34
  %13:i32 = mul %11 %12 @34
  %14:i32[64] = iota @34
  %15:i32[64] = add %13 %14 @34 rows
  %16:i32 = program_id 1 @35 part
  %17:i32 = grid_size 1 @35 parts
  %18:i32 = program_id 2 @35
  %19:i64 = convert %18 @35 sequence
  %20:i32[512] = iota @36 latent
  %21:i32[64] = iota @36
  %22:i32 = constant 512 @36
  %23:i32[64] = add %22 %21 @36 rotary
  %24:i64 = convert %10 @37
  %25:i64 = mul %19 %24 @37
  %26:i64[64] = convert %15 @37
  %27:i64 = constant 576 @37
  %28:i64[64] = mul %26 %27 @37
  %29:i64[64] = add %25 %28 @37
  %30:i64[64] = add %1 %29 @37
  %31:i64[512] = convert %20 @39
  %32:i64[64;512] = view %30 0 @39
  %33:i64[64;512] = view %31 1 @39
  %34:i64[64;512] = add %32 %33 @39
  %35:i1[64] = lt %15 %6 @39
  %36:bf16 = constant 0.0 @39
  %37:i64[64;512] = add %34 %1 @39
  %38:i1[64;512] = view %35 0 @39
  %39:bf16[64;512] = load q %37 %38 %36 @39 q_latent
  %40:i64[64] = convert %23 @40
  %41:i64[64;64] = view %30 0 @40
  %42:i64[64;64] = view %40 1 @40
  %43:i64[64;64] = add %41 %42 @40
  %44:i1[64] = lt %15 %6 @40
  %45:bf16 = constant 0.0 @40
  %46:i64[64;64] = add %43 %1 @40
  %47:i1[64;64] = view %44 0 @40
  %48:bf16[64;64] = load q %46 %47 %45 @40 q_rotary
  %49:i32 = constant 64 @42
  %50:i32 = mul %7 %49 @42 length
  %51:i32 = constant 64 @43
  %52:i32 = mul %51 %17 @43
  %53:i32 = constant 1 @43
  %54:i32 = sub %52 %53 @43
  %55:i32 = add %50 %54 @43
  %56:i32 = div %55 %52 @43
  %57:i32 = constant 64 @43
  %58:i32 = mul %56 %57 @43 share
  %59:fp32 = constant -1e+30 @46
  %60:fp32[64] = view %59 @46 base
  %61:fp32 = constant 0.0 @46
  %62:fp32[64;64] = view %61 @46 totals
  %63:fp32 = constant 0.0 @47
  %64:fp32[64;512] = view %63 @47 sums
  %65:i32 = mul %16 %58 @48
  %66:i32 = constant 1 @48
  %67:i32 = add %16 %66 @48
  %68:i32 = mul %67 %58 @48
  %69:i32 = min %50 %68 @48
  %70:i32 = constant 64 @48
  %71:i32 %72:fp32[64] %73:fp32[64;64] %74:fp32[64;512] = for %65 %69 %70 %60 %62 %64 @48
  %75:i32[64] = iota @49
  %76:i32[64] = add %71 %75 @49 keys
  %77:i1[64] = lt %76 %50 @50 inside
  %78:i32 = constant 64 @53
  %79:i32 = rem %71 %78 @53
  %80:i32[64] = iota @53
  %81:i32[64] = add %79 %80 @53 tokens
  %82:i64 = convert %7 @54
  %83:i64 = mul %19 %82 @54
  %84:i32 = constant 64 @54
  %85:i32 = div %71 %84 @54
  %86:i64 = convert %85 @54
  %87:i64 = add %83 %86 @54 page
  %88:i64 = constant 36864 @57
  %89:i64 = mul %87 %88 @57
  %90:i64 = add %2 %89 @57
  %91:i64[64] = convert %81 @57
  %92:i64 = constant 576 @57
  %93:i64[64] = mul %91 %92 @57
  %94:i64[64] = add %2 %93 @57
  %95:i64[512] = convert %20 @60
  %96:i64[64;512] = view %94 0 @60
  %97:i64[64;512] = view %95 1 @60
  %98:i64[64;512] = add %96 %97 @60
  %99:bf16 = constant 0.0 @60
  %100:i64[64;512] = add %98 %90 @60
  %101:i1[64;512] = view %77 0 @60
  %102:bf16[64;512] = load cache %100 %101 %99 @60 values
  %103:bf16[512;64] = view %102 1 0 @61
  %104:i64[64] = convert %23 @61
  %105:i64[64;64] = view %94 0 @61
  %106:i64[64;64] = view %104 1 @61
  %107:i64[64;64] = add %105 %106 @61
  %108:bf16 = constant 0.0 @61
  %109:i64[64;64] = add %107 %90 @61
  %110:i1[64;64] = view %77 0 @61
  %111:bf16[64;64] = load cache %109 %110 %108 @61
  %112:bf16[64;64] = view %111 1 0 @61
  %113:fp32 = constant 0.0 @61
  %114:fp32[64;64] = dot %48 %112 %113 @61
  %115:fp32[64;64] = dot %39 %103 %114 @61 scores
  %116:fp32 = constant 1.4426950408889634 @62
  %117:fp32 = mul %8 %116 @62
  %118:fp32[64;64] = mul %115 %117 @62 scores
  %119:i32 = constant 64 @63
  %120:i32 = add %71 %119 @63
  %121:i1 = lt %50 %120 @63
  if %121 @63
  %122:fp32 = constant -inf @64
  %123:i1[64;64] = view %77 1 @64
  %124:fp32[64;64] = select %123 %118 %122 @64 scores
  else %124 @63
  %125:fp32[64;64] = end %118 @63
  %126:fp32[64;64] = view %72 0 @65
  %127:fp32[64;64] = sub %125 %126 @65
  %128:fp32[64;64] = exp2 %127 @65 weights
  %129:fp32 = constant 16.0 @67
  %130:i1[64;64] = lt %129 %128 @67
  %131:u32[64;64] = convert %130 @67
  %132:i32[64;64] = convert %131 @67
  %133:i32[64] = reduce max 1 %132 @67
  %134:i32 = reduce max 0 %133 @67
  %135:i1 = convert %134 @67
  if %135 @67
  %136:fp32[64] = reduce max 1 %125 @68
  %137:fp32[64] = max %72 %136 @68 new_base
  %138:fp32[64;64] = view %137 0 @69
  %139:fp32[64;64] = sub %125 %138 @69
  %140:fp32[64;64] = exp2 %139 @69 weights
  %141:fp32[64] = sub %72 %137 @69
  %142:fp32[64] = exp2 %141 @69 kept
  %143:fp32[64;64] = view %142 0 @70
  %144:fp32[64;64] = mul %73 %143 @70 totals
  %145:fp32[64;512] = view %142 0 @70
  %146:fp32[64;512] = mul %74 %145 @70 sums
  else %137 %144 %146 %140 @67
  %147:fp32[64] %148:fp32[64;64] %149:fp32[64;512] %150:fp32[64;64] = end %72 %73 %74 %128 @67
  %151:bf16[64;64] = convert %150 @71
  %152:fp32[64;512] = dot %151 %102 %149 @71 sums
  %153:fp32[64;64] = add %148 %150 @72 totals
  %154:fp32[64] %155:fp32[64;64] %156:fp32[64;512] = end %147 %153 %152 @48
  %157:fp32[64] = reduce add 1 %155 @73 total
  %158:i64 = convert %17 @74
  %159:i64 = mul %19 %158 @74
  %160:i64 = convert %16 @74
  %161:i64 = add %159 %160 @74
  %162:i64 = convert %6 @74
  %163:i64 = mul %161 %162 @74
  %164:i64[64] = convert %15 @74
  %165:i64[64] = add %163 %164 @74 place
  %166:i64[64] = add %4 %165 @75
  %167:fp32[64] = log2 %157 @75
  %168:fp32[64] = add %154 %167 @75
  %169:fp32 = constant 1.4426950408889634 @75
  %170:fp32[64] = div %168 %169 @75
  %171:i1[64] = lt %15 %6 @75
  %172:i64[64] = add %166 %4 @75
  store lse %172 %171 %170 @75
  %173:i64 = constant 512 @77
  %174:i64[64] = mul %165 %173 @77
  %175:i64[64] = add %3 %174 @77
  %176:i64[512] = convert %20 @77
  %177:i64[64;512] = view %175 0 @77
  %178:i64[64;512] = view %176 1 @77
  %179:i64[64;512] = add %177 %178 @77
  %180:fp32 = constant 0.0 @78
  %181:i1[64] = lt %180 %157 @78
  %182:fp32 = constant 1.0 @78
  %183:fp32[64] = div %182 %157 @78
  %184:fp32 = constant 0.0 @78
  %185:fp32[64] = select %181 %183 %184 @78
  %186:fp32[64;512] = view %185 0 @78
  %187:fp32[64;512] = mul %156 %186 @78
  %188:i1[64] = lt %15 %6 @79
  %189:bf16[64;512] = convert %187 @76
  %190:i64[64;512] = add %179 %3 @76
  %191:i1[64;512] = view %188 0 @76
  store o %190 %191 %189 @76
